#pragma once

#include "engine/http/conversation.hpp"
#include "launcher/relay/program/interception.hpp"
#include "launcher/relay/program/secret_gate.hpp"

namespace execgate::relay {

// Takes each held request of a Conversation through what it needs before it may go on.
class RequestGate {
 public:
  RequestGate(Shared& shared, InterceptedConnection& connection);

  Conversation& conversation() { return conversation_; }
  bool has_work() { return !waits_ && !secrets_.waits() && conversation_.held_request() != nullptr; }
  // Takes the next step with the held request. Where that must wait, `resume` is called after it.
  void judge(const std::function<void()>& resume);
  // The number of the question that it waits on; 0 for none.
  uint64_t open_question() const { return waits_ ? questions_ : 0; }
  // Gets a new connection to the host, or the cause of its failure.
  void redial(const std::function<void(Result<Fd>)>& on_dialled);
  const Job& job() const { return job_; }
  const Inspection& inspection() const { return inspection_; }
  bool has_had_request() const { return questions_ > 0; }
  void withdraw() { shared_.supervisor.withdraw(job_.number()); }

 private:
  void ask(const Report& question, const std::function<void()>& resume);

  Shared& shared_;
  Job job_;
  Destination host_;
  Inspection inspection_;
  Conversation conversation_;
  SecretGate secrets_;
  bool waits_ = false;
  bool has_verdict_ = false;
  uint64_t questions_ = 0;
};

}  // namespace execgate::relay
