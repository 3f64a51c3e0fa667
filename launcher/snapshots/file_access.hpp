#pragma once

#include "launcher/base/io.hpp"

namespace execgate {

// As open_without_links(), but a name at a time, since the hosts of the preload back end may lack openat2().
// A link at the end is opened itself.
Fd open_name_by_name(std::string_view path);

Result<Words> sorted_names(int folder);

// A second write within one tick of the file system's clock would leave a file's times as they are.
bool is_too_recent(const timespec& changed);
// Not every file system changes a folder's times with its names.
bool has_true_folder_times(int folder);

// Gives the owner what it needs to read a file or a folder, until this is destroyed.
class OpenedUp {
 public:
  OpenedUp(Fd path, const struct stat& status) : path_(std::move(path)), mode_(status.st_mode & 07777U) {
    if (::chmod(fd_link(path_.get()).c_str(), mode_ | (S_ISDIR(status.st_mode) ? 0500U : 0400U)) != 0)
      path_.reset();
  }
  OpenedUp(const OpenedUp&) = delete;
  ~OpenedUp() {
    if (path_) ::chmod(fd_link(path_.get()).c_str(), mode_);
  }

 private:
  Fd path_;
  mode_t mode_;
};

}  // namespace execgate
