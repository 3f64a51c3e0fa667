#include "launcher/base/temporary_folder.hpp"

#include <cstdlib>

#include "launcher/base/io.hpp"
#include "launcher/base/leftovers.hpp"
#include "launcher/base/location.hpp"

namespace execgate {
namespace {

constexpr int deepest_removal = 512;

void remove_below(int folder, const std::string& name, int depth) {
  if (::unlinkat(folder, name.c_str(), 0) == 0 || errno != EISDIR) return;
  // A mount point fails with EBUSY.
  if (::unlinkat(folder, name.c_str(), AT_REMOVEDIR) == 0 || errno != ENOTEMPTY || depth > deepest_removal)
    return;
  const Fd inner(::openat(folder, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!inner) return;
  ::chmod(fd_link(inner.get()).c_str(), S_IRWXU);
  for (const std::string& entry : list_folder(fd_link(inner.get())).value_or(Words{})) {
    remove_below(inner.get(), entry, depth + 1);
  }
  ::unlinkat(folder, name.c_str(), AT_REMOVEDIR);
}

}  // namespace

void remove_tree(int folder, const std::string& name) {
  remove_below(folder, name, 0);
}

Result<TemporaryFolder> TemporaryFolder::create(const Environment& environment,
                                                const std::string& workspace) {
  const std::string_view chosen = environment.get("TMPDIR").value_or("");
  for (const std::string_view parent :
       std::array<std::string_view, 4>{chosen, "/tmp", "/var/tmp", "/dev/shm"}) {
    if (!parent.starts_with('/')) continue;
    std::string path = path_in(locate(std::string(parent)).real, "execgate-tmp-XXXXXX");
    if ((workspace == "/" || !is_within(path, workspace)) && ::mkdtemp(path.data()) != nullptr) {
      Leftovers::add(path);
      return TemporaryFolder(std::move(path));
    }
  }
  return fail("cannot make a temporary folder: set TMPDIR to a writable folder outside the workspace");
}

TemporaryFolder::~TemporaryFolder() {
  if (!path_.empty() && ::rmdir(path_.c_str()) != 0) remove_tree(AT_FDCWD, path_);
}

}  // namespace execgate
