#pragma once

#include "engine/base/environment.hpp"
#include "engine/base/result.hpp"

namespace execgate {

// Removes what it can of a file or a folder, read-only parts too. Follows no link and crosses no mount.
void remove_tree(int folder, const std::string& name);

// A run's private TMPDIR, which is removed with this object.
class TemporaryFolder {
 public:
  // In the first of $TMPDIR, /tmp, /var/tmp and /dev/shm that is writable and not in the workspace.
  static Result<TemporaryFolder> create(const Environment& environment, const std::string& workspace);
  TemporaryFolder(TemporaryFolder&& other) noexcept : path_(std::exchange(other.path_, "")) {}
  ~TemporaryFolder();

  const std::string& path() const { return path_; }

 private:
  explicit TemporaryFolder(std::string path) : path_(std::move(path)) {}
  std::string path_;
};

}  // namespace execgate
