#pragma once

#include "launcher/decide/action.hpp"

namespace execgate {

// All text but `id` comes from the sandbox as it is: pass it through printable() before showing it.
struct Question {
  std::string id;  // execgate:KIND:TARGET
  std::string title;
  ActionKind kind = ActionKind::command;
  std::string target;
  Words argv;
  std::string exe;
  std::string cwd;
  std::string rule;
  Words chain;
  bool always_offered = true;  // not under an organisation's ask
  CommandDetails details{};
  Words reserved_for{};  // groups, where the run's user cannot approve it
  std::string user{};    // whose run asks, where that is not the reader

  bool offers(Scope scope) const {
    if (scope == Scope::once || details.has_unseen_code) return scope == Scope::once;
    return scope == Scope::run || (always_offered && (scope == Scope::always || !details.prefix.empty()));
  }
};

struct Answer {
  bool approved = false;
  Scope scope = Scope::once;
  std::string reason{};       // of a rejection, for the model
  std::optional<uid_t> by{};  // the desk fills it in
};

enum class Ending { answered, timed_out, withdrawn };

// Someone who is shown the questions: the terminal prompt, or a client of the control socket.
class Approver {
 public:
  virtual ~Approver() = default;
  // Nobody for the run's own terminal.
  virtual std::optional<Person> person() const { return std::nullopt; }
  virtual void requested(const Question& question) = 0;
  virtual void resolved(const Question& question, Ending ending, const Answer& answer) = 0;
};

}  // namespace execgate
