#pragma once

#include "launcher/base/fd.hpp"

namespace execgate {

// A list of the files and folders that this process removes when it ends, so that a later one can if it is
// killed. The list is locked for as long as its process lives.
class Leftovers {
 public:
  // Removes what the dead lists in `folder` name, and begins this process's own there.
  explicit Leftovers(const std::string& folder);
  Leftovers(const Leftovers&) = delete;
  ~Leftovers();

  // `path` is absolute, and has a random part so that nothing else will ever have it.
  // Does nothing while the process has no list.
  static void add(const std::string& path);

 private:
  std::string path_;
  Fd file_;
};

// Calls `use` with each file in `folder` that has `mark` in its name and whose writer has died. Writers lock
// such a file before they write to it. The file is removed afterwards.
void remove_abandoned(const std::string& folder, std::string_view mark, void (*use)(int file) = nullptr);

}  // namespace execgate
