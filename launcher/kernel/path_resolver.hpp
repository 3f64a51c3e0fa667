#pragma once

#include "launcher/base/path_walker.hpp"
#include "launcher/kernel/target.hpp"

namespace execgate {

// Opens with O_PATH the file that `path` means to the target: relative to its descriptor `folder` or to
// AT_FDCWD, with its root, its rights and its /proc/self. Links into the supervisor's /proc entries are
// refused. An error's code is the errno that the target would get.
Result<Fd> resolve_path(const Target& target, int folder, std::string_view path, LastLink last_link);

// A name in a folder, for calls that create, remove or rename. The name need not exist.
struct FolderEntry {
  Fd folder;
  std::string name;  // one component; "." where the path is "/"
  bool trailing_slash = false;
};

// With LastLink::follow, the entry is a link only where it is one of /proc's (such as /proc/1/fd/2), which
// lead to an open file and not to a name.
Result<FolderEntry> resolve_entry(const Target& target, int folder, std::string_view path,
                                  LastLink last_link);

}  // namespace execgate
