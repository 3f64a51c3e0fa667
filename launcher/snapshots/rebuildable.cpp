#include "launcher/snapshots/rebuildable.hpp"

#include <algorithm>

#include "engine/changes/self_running.hpp"
#include "engine/wire/git_index.hpp"
#include "launcher/base/location.hpp"
#include "launcher/snapshots/file_access.hpp"

namespace execgate {
namespace {

// Empty unless it is a plain file.
std::string text_of_open_path(const Fd& path, size_t limit) {
  const auto status = status_of(path.get());
  if (!status || !S_ISREG(status->st_mode)) return "";
  const auto file = open_file(fd_link(path.get()), O_RDONLY | O_NONBLOCK);
  return file ? read_all(file->get(), limit).value_or("") : "";
}

bool looks_rebuildable(std::string_view path, int folder, int parent, const Words& names) {
  const std::string_view name = base_name(path);
  if (name == "node_modules") return true;
  if ((name == ".venv" || name == "venv") && std::ranges::binary_search(names, "pyvenv.cfg")) return true;
  const auto lies_beside = [&](const char* file) {
    return ::faccessat(parent, file, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
  };
  // Further down, this is also a name for sources.
  if (name == "target" &&
      (path == name || std::ranges::any_of(std::array{"Cargo.toml", "pom.xml", "build.sbt"}, lies_beside))) {
    return true;
  }
  return std::ranges::binary_search(names, "CACHEDIR.TAG") &&
         text_of_open_path(Fd(::openat(folder, "CACHEDIR.TAG", O_PATH | O_NOFOLLOW | O_CLOEXEC)), 1U << 16U)
             .starts_with("Signature: 8a477f597d28d172789f06886806bc55");
}

}  // namespace

// `checkout` is empty or ends in a slash.
void RebuildableFolders::add_tracked(std::string_view checkout) {
  const std::string top = path_in(workspace_, checkout);
  std::string folder = path_in(top, ".git");
  // The index of a linked worktree or a submodule lies where its `.git` says.
  const std::string pointer = text_of_open_path(open_name_by_name(folder), 1U << 16U);
  if (constexpr std::string_view start = "gitdir: "; pointer.starts_with(start))
    folder =
        locate(path_in(top, pointer.substr(start.size(), pointer.find_first_of("\r\n") - start.size()))).real;
  if (!is_within(folder, workspace_) && (git_folder_.empty() || !is_within(folder, git_folder_))) return;
  const std::string index = text_of_open_path(open_name_by_name(folder + "/index"), size_t{1} << 30U);
  const auto add_folders = [&](const std::string& file) {
    const std::string whole = std::string(checkout) + file;
    std::string_view path = folder_of(whole);
    while (!tracked_.contains(path)) path = folder_of(*tracked_.emplace(path).first);
  };
  if (!each_indexed_path(index, 20, add_folders)) std::ignore = each_indexed_path(index, 32, add_folders);
}

bool RebuildableFolders::includes(std::string_view path, int folder, int parent, const Words& names) {
  if (!looks_rebuildable(path, folder, parent, names) || part_in_git_folder(path)) return false;
  // Or a tag would keep what runs by itself out of the summary.
  if (base_name(path) != "node_modules" && (holds_self_running(path) || !self_running_kind(path).empty()))
    return false;
  const std::scoped_lock lock(mutex_);
  // Any folder above it may be a repository of its own.
  size_t end = 0;
  do {
    if (searched_.emplace(path.substr(0, end)).second) add_tracked(path.substr(0, end));
  } while ((end = path.find('/', end) + 1) != 0);
  return !tracked_.contains(path);
}

}  // namespace execgate
