#pragma once

#include "engine/base/result.hpp"

namespace execgate {

// What the supervisor and the sandbox may do. The sandbox keeps no more capabilities than a stock container,
// less NET_RAW and MKNOD; the supervisor keeps those, and SYS_PTRACE if it has it.
class Privileges {
 public:
  // Switches to --user, where that is not empty, keeping capabilities until settle().
  static Result<Privileges> become(const std::string& user);

  // Where `sudo_wanted` and the supervisor is privileged enough to follow a setuid program, lets those work.
  Result<> settle(bool sudo_wanted);
  // In place of that, for a supervisor with subordinate ids. It keeps what it takes to follow their
  // processes.
  Result<> settle_for_many_users(bool sudo_wanted);
  // Whether sudo could give the sandbox a root user that it does not have.
  bool could_gain_root() const;
  // Whether this process has the capabilities that it takes to supervise a setuid program.
  static bool can_follow_setuid();
  // Once the root command has been forked: what only its start needed.
  static Result<> give_up_unneeded();
  bool setuid_works() const { return setuid_works_; }

  // In execgate's child, before and after it is confined: no allocation.
  [[nodiscard]] bool prepare_child() const noexcept;
  [[nodiscard]] bool drop_in_child(bool in_user_namespace) const noexcept;

 private:
  bool switched_user_ = false;
  bool setuid_works_ = false;
};

}  // namespace execgate
