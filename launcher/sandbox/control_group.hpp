#pragma once

#include "engine/base/policy.hpp"
#include "launcher/base/fd.hpp"

namespace execgate {

// A cgroup for the sandbox, beside one for execgate, so that no limit starves the supervisor. Both lie in a
// cgroup that was delegated to this process, whose owner removes them.
class ControlGroup {
 public:
  // Asks systemd for a scope, unless this process has such a cgroup to itself. It must have no children yet.
  static Result<ControlGroup> create(uint64_t memory, uint64_t processes);

  // Runs in execgate's child: no allocation.
  [[nodiscard]] bool join() const noexcept { return ::write(members_.get(), "0", 1) == 1; }
  bool ran_out_of_memory() const;

 private:
  std::string folder_;
  Fd members_;
};

}  // namespace execgate
