#pragma once

#include <variant>

#include "launcher/decide/question.hpp"

namespace execgate {

// What a run sends on its control socket.
struct QuestionRaised {
  Question question;
  std::string json;
};
struct QuestionResolved {
  std::string id;
  bool approved;
};
struct DecisionMade {
  std::string audit_line;
};
// The run has read the policies again.
struct Reloaded {
  std::string run{};  // its command and workspace
  Words left{};       // what has not taken effect, and why
};
// The run has dealt with a request, and has sent all that came before.
struct Acknowledged {
  std::string error;
};
using ControlEvent = std::variant<QuestionRaised, QuestionResolved, DecisionMade, Reloaded, Acknowledged>;

// `option` (--control) if it is not empty, or else the sockets of all of this user's runs, dead ones too.
Words control_sockets(const std::string& option);
// The same, and other users' runs for root and the organisation's approvers.
Words answerable_sockets(const std::string& option);

// One connection to a run. While it is open, it counts as an attached approver.
class ControlClient {
 public:
  static Result<ControlClient> connect(const std::string& path);

  int fd() const { return socket_.get(); }
  // Blocks for one read. An error once the run has ended.
  Result<std::vector<ControlEvent>> receive();

  // Each request is Acknowledged.
  Result<> send_answer(const std::string& id, const Answer& answer);
  Result<> request_acknowledgement();
  Result<> request_decisions();
  Result<> request_reload();

 private:
  ControlClient(Fd socket, std::string user) : socket_(std::move(socket)), user_(std::move(user)) {}
  Fd socket_;
  std::string user_;  // of the run, where that is another
  std::string unread_;
};

}  // namespace execgate
