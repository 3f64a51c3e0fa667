#pragma once

#include <set>

#include "launcher/base/io.hpp"
#include "launcher/kernel/target.hpp"

namespace execgate {

// A short cut for tar, cp and their like, which set the mode and times of each file that they write. Landlock
// has judged such a file already, and to copy a descriptor costs half as much as to find its path.
class WrittenFiles {
 public:
  struct Copy {
    Fd fd;
    struct stat status;
  };
  // A copy of the caller's descriptor, if that is a plain file which the sandbox opened for writing.
  std::optional<Copy> find(const Target& caller, int fd);

 private:
  Fd copy_descriptor(const Target& caller, int fd);

  bool possible_ = true;  // not in a stock container, nor before Linux 6.9
  pid_t last_thread_ = 0;
  Fd last_thread_handle_;
  std::optional<std::set<FileId>> inherited_;
};

}  // namespace execgate
