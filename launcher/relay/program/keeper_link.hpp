#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>

#include "launcher/base/fd.hpp"
#include "launcher/relay/protocol/errands.hpp"

namespace execgate::relay {

struct Shared;

// The relay's way to the keeper, and so to logins and to secrets that come from a command. Callbacks run
// later, never at once. The user is told of each failure.
class KeeperLink {
 public:
  explicit KeeperLink(Shared& shared) : shared_(shared) {}
  void use(Fd socket, Fd environment);

  // A locked login stays so for as long as `lock` lives.
  using OnOutcome = std::function<void(const Outcome&, std::shared_ptr<void> lock)>;
  void fetch_login(const FetchLogin& errand, OnOutcome on_outcome);
  // Waits, since a provider gives out a refresh token only once. What cannot be stored serves this run.
  void save_login(const SaveLogin& errand);

  // Whether the secret's command must run before the secret is used.
  bool is_stale(const std::string& name);
  // Runs it, once for all who wait. `on_done` is told whether the secret has a value now.
  void renew(const std::string& name, std::function<void(bool)> on_done);
  void note_refusal(const std::string& name, const std::string& value);
  // Whether the next use may get another value.
  bool has_other_than(const std::string& name, const std::string& value) {
    return is_stale(name) || commands_[name].value != value;
  }
  // The store has changed.
  void forget_command(const std::string& name) { commands_.erase(name); }

 private:
  // This one goes on while the machine sleeps.
  using Clock = std::chrono::system_clock;
  using Waiters = std::vector<std::function<void(bool)>>;
  struct Command {
    Clock::time_point fresh_until, counted_since;
    std::string value;
    int setbacks = 0;  // failures and refusals since then
    std::weak_ptr<Waiters> waiters;
  };
  static bool count_setback(Command& command, int more);
  Result<Fd> begin(const Errand& errand) const;
  void ask(const Errand& errand, OnOutcome on_outcome);

  Shared& shared_;
  Fd socket_, environment_;
  std::map<std::string, Command> commands_;
  std::map<std::string, LoginTokens> unsaved_;
};

}  // namespace execgate::relay
