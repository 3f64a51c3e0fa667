#pragma once

#include "launcher/setup/mount_plan.hpp"

namespace execgate {

// Carries out a mount plan, in a process that has a mount namespace of its own and still sees the host's
// files.
class Mounter {
 public:
  // An error where this host does not allow the private view.
  static Result<Mounter> begin();
  // For adding to a finished view. `view` is a pidfd of a process in it.
  static Result<Mounter> resume(const Fd& view, int root);
  Result<> add(const Mount& mount);
  // Makes read-only what was not to be written.
  Result<> seal();
  // Makes the new root this process's, and drops the host's files.
  Result<Fd> finish();

 private:
  explicit Mounter(Fd proc) : proc_(std::move(proc)) {}
  Result<Fd> make_tree(const Mount& mount);
  Result<Fd> make_file(std::string_view content);
  Result<Fd> open_target(const Mount& mount, const std::string& path, bool is_folder) const;

  // Only after resume(): a mount can be copied, or attached to, only from its own namespace.
  Fd host_namespace_;
  int view_ = -1;

  Fd proc_;
  Fd root_;
  Fd staging_;               // holds the files that are made from their content
  std::vector<Fd> to_seal_;  // become read-only once all is mounted in them
  unsigned files_made_ = 0;
};

}  // namespace execgate
