#include "launcher/base/leftovers.hpp"

#include <sys/file.h>

#include <cstdlib>

#include "launcher/base/io.hpp"
#include "launcher/base/temporary_folder.hpp"

namespace execgate {
namespace {

constexpr size_t max_list_bytes = 1 << 20;
int own_list = -1;

void remove_listed(int list) {
  const std::string paths = read_all(list, max_list_bytes).value_or("");
  // Half a path would be the folder above it.
  for (const std::string_view path : split(std::string_view(paths).substr(0, paths.rfind('\0') + 1), '\0')) {
    if (path.starts_with('/')) remove_tree(AT_FDCWD, std::string(path));
  }
}

}  // namespace

void remove_abandoned(const std::string& folder, std::string_view mark, void (*use)(int file)) {
  for (const std::string& name : list_folder(folder).value_or(Words{})) {
    if (name.find(mark) == std::string::npos) continue;
    const std::string path = fmt::format("{}/{}", folder, name);
    const auto file = open_file(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
    const auto status = file ? status_of(file->get()) : Failure(file.error());
    // An empty one may be about to be locked.
    if (!status || status->st_size == 0 || status->st_uid != ::geteuid()) continue;
    if (::flock(file->get(), LOCK_EX | LOCK_NB) != 0) continue;
    if (use != nullptr) use(file->get());
    ::unlink(path.c_str());
  }
}

// A run goes on without a list, as on a full disk: only tidiness depends on it.
Leftovers::Leftovers(const std::string& folder) : path_(folder + "/run-XXXXXX") {
  if (!make_folders(folder)) return;
  remove_abandoned(folder, "run-", remove_listed);
  file_.reset(::mkostemp(path_.data(), O_CLOEXEC | O_APPEND));
  if (file_ && ::flock(file_.get(), LOCK_EX) == 0) own_list = file_.get();
}

Leftovers::~Leftovers() {
  own_list = -1;
  if (file_) ::unlink(path_.c_str());
}

void Leftovers::add(const std::string& path) {
  if (own_list >= 0 && !write_all(own_list, path + '\0')) own_list = -1;
}

}  // namespace execgate
