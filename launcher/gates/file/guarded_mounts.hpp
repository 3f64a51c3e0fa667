#pragma once

#include <map>
#include <set>

#include "launcher/kernel/view.hpp"
#include "launcher/setup/description.hpp"

namespace execgate {

// The mounts in which the broker guards files by their paths. A run that shares the private home or the box,
// and lacks such a mount, can rename the folder that it lies on.
class GuardedMounts {
 public:
  // At the start, and after each change of the mounts.
  void note(const SandboxDescription& sandbox, const View& view);
  // An error where the file's mount has moved, so that `path` is not its name to the rules.
  Result<> check(int file, std::string_view path) const;

 private:
  std::map<uint64_t, std::string> targets_;  // by the mount's id
  std::set<std::string> noted_;
  std::string lost_;  // one that had moved before it was noted
};

}  // namespace execgate
