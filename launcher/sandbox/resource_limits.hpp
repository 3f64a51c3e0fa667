#pragma once

#include "launcher/sandbox/control_group.hpp"

namespace execgate {

// Has the kernel hold the sandbox to the policy's limits on processes and memory.
class ResourceLimits {
 public:
  // Before anything is forked. An error where a limit cannot be enforced.
  static Result<ResourceLimits> prepare(const Policy& policy);

  // Runs in the sandbox's first process: no allocation.
  [[nodiscard]] bool apply_in_child(bool has_private_view) const noexcept;
  // For the end of the run: the kernel kills without a word.
  void report_kills() const;

 private:
  std::optional<uint64_t> processes_;
  uint64_t memory_ = unlimited;
  uint64_t users_other_threads_ = 0;
  std::optional<ControlGroup> group_;
};

}  // namespace execgate
