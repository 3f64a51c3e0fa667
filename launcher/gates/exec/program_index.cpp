#include "launcher/gates/exec/program_index.hpp"

#include <ctime>

namespace execgate {
namespace {

constexpr std::string_view system_folders = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
constexpr std::string_view project_folders[] = {"/.venv/bin", "/venv/bin", "/node_modules/.bin"};
// With more names than this, listing a folder is quicker than trying each.
constexpr size_t max_names_to_try = 400;

std::optional<FileStamp> stamp_of_program(const View& view, const std::string& path, int folder = AT_FDCWD) {
  struct stat status{};
  if (view.is_private()) {
    status = view.status(path).value_or(status);
  } else {
    ::fstatat(folder, folder == AT_FDCWD ? path.c_str() : base_name(path).data(), &status, 0);
  }
  if (!S_ISREG(status.st_mode) || (status.st_mode & 0111) == 0) return std::nullopt;
  return FileStamp::of(status);
}

Result<bool> have_same_bytes(int one, const View& view, const std::string& other_path) {
  const auto other = view.open(other_path, O_RDONLY | O_NONBLOCK);
  if (!other && (other.error().code == ENOENT || other.error().code == EACCES)) return false;
  if (!other) return Failure(other.error());
  std::array<char, 32768> ours;
  std::array<char, 32768> theirs;
  for (off_t at = 0;; at += ours.size()) {
    const ssize_t count = ::pread(one, ours.data(), ours.size(), at);
    TRY(checked(count, "read"));
    if (::pread(other->get(), theirs.data(), theirs.size(), at) != count) return false;
    if (count == 0 || std::memcmp(ours.data(), theirs.data(), count) != 0) return count == 0;
  }
}

}  // namespace

ProgramIndex::ProgramIndex(const View& view, const Environment& environment, const Words& watched,
                           const Words& allowed, std::string workspace)
    : view_(&view), workspace_(std::move(workspace)) {
  // Files get their times from the coarse clock, so whatever changes from now on has this time or a later
  // one.
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  start_ = {now.tv_sec, now.tv_nsec};
  for (const auto folder : split(environment.get("PATH").value_or(system_folders), ':')) {
    path_folders_.emplace_back(
        folder.starts_with('/') ? folder : real_path(std::string(folder)).value_or("/dev/null"));
  }
  add(watched, allowed);
  has_started_ = true;
}

void ProgramIndex::add(const Words& watched, const Words& allowed) {
  std::set<std::string> watched_names;
  for (const std::string& name : watched) {
    if (!name.starts_with('/')) {
      watched_names.insert(name);
    } else if (const auto stamp = stamp_of_program(*view_, name)) {
      watch(name, name, *stamp);
    }
  }
  std::set<std::string> names = watched_names;
  names.insert(allowed.begin(), allowed.end());
  if (names.empty()) return;

  for (const auto folder : project_folders) add_project_folder(workspace_ + std::string(folder), allowed);
  std::set<FileId> seen;
  const auto is_new = [&](const std::string& folder) {
    const auto status = view_->status(folder);
    return status && seen.insert(FileId::of(*status)).second;
  };
  for (const std::string& folder : path_folders_) {
    if (is_new(folder)) add_folder(folder, true, names, watched_names);
  }
  for (const auto folder : split(system_folders, ':')) {
    if (is_new(std::string(folder))) add_folder(std::string(folder), false, watched_names, watched_names);
  }
}

void ProgramIndex::add_folder(const std::string& folder, bool on_path, const std::set<std::string>& names,
                              const std::set<std::string>& watched) {
  const auto opened = view_->open(folder, O_PATH | O_DIRECTORY);
  if (!opened) return;
  const auto add = [&](const std::string& name) {
    const bool is_watched = watched.contains(name);
    if (!is_watched && first_on_path_.contains(name)) return;
    const std::string path = fmt::format("{}/{}", folder, name);
    const auto stamp = stamp_of_program(*view_, path, opened->get());
    if (!stamp) return;
    if (on_path && !has_started_) first_on_path_.emplace(name, Found{path, *stamp});
    if (is_watched) watch(name, path, *stamp);
  };
  const auto listed =
      names.size() > max_names_to_try ? list_folder(fd_link(opened->get())) : fail("not worth listing");
  if (!listed) return void(std::ranges::for_each(names, add));
  for (const std::string& name : *listed) {
    if (names.contains(name)) add(name);
  }
}

void ProgramIndex::add_project_folder(const std::string& folder, const Words& names) {
  const auto opened = view_->open(folder, O_PATH | O_DIRECTORY);
  if (!opened) return;
  const std::string real = path_of(opened->get()).value_or("");
  for (const std::string& name : names) {
    const auto stamp = stamp_of_program(*view_, path_in(folder, name), opened->get());
    if (stamp && (!has_started_ || is_as_at_start(path_in(folder, name), *stamp)))
      in_project_.emplace(name, Found{real, *stamp});
  }
}

Words ProgramIndex::project_folders_with(std::string_view name, const FileStamp& stamp) const {
  Words folders;
  for (auto [at, end] = in_project_.equal_range(name); at != end; ++at) {
    if (at->second.stamp == stamp) folders.push_back(at->second.path);
  }
  return folders;
}

void ProgramIndex::watch(const std::string& name, const std::string& path, const FileStamp& stamp) {
  const auto [first, last] = watched_by_size_.equal_range(stamp.size);
  const auto is_same = [&](const auto& entry) {
    return entry.second.name == name && entry.second.id == stamp.id;
  };
  if (std::none_of(first, last, is_same)) watched_by_size_.emplace(stamp.size, Watched{name, path, stamp.id});
}

Result<Words> ProgramIndex::names_of(int file, const FileStamp& stamp) const {
  Words names;
  const auto [first, last] = watched_by_size_.equal_range(stamp.size);
  for (const auto& [size, watched] : std::ranges::subrange(first, last)) {
    if (std::ranges::count(names, watched.name) > 0) continue;
    if (watched.id == stamp.id || (size > 0 && TRY(have_same_bytes(file, *view_, watched.path))))
      names.push_back(watched.name);
  }
  return names;
}

bool ProgramIndex::could_be_a_copy(const FileStamp& stamp) const {
  const auto [first, last] = watched_by_size_.equal_range(stamp.size);
  return std::any_of(first, last, [&](const auto& entry) { return entry.second.id != stamp.id; });
}

Words ProgramIndex::watched_paths() const {
  Words paths;
  for (const auto& [size, watched] : watched_by_size_) paths.push_back(watched.path);
  return paths;
}

bool ProgramIndex::is_as_at_start(const std::string& path, const FileStamp& stamp) const {
  const auto link = view_->status(path, O_NOFOLLOW);
  return predates_start(stamp) && link && predates_start(FileStamp::of(*link));
}

std::optional<std::string> ProgramIndex::unchanged_on_path(std::string_view name,
                                                           const FileStamp& stamp) const {
  if (const auto found = first_on_path_.find(name); found != first_on_path_.end()) {
    return found->second.stamp == stamp ? std::optional(found->second.path) : std::nullopt;
  }
  for (const std::string& folder : path_folders_) {
    const std::string path = fmt::format("{}/{}", folder, name);
    const auto installed = stamp_of_program(*view_, path);
    if (!installed) continue;
    return installed == stamp && is_as_at_start(path, stamp) ? std::optional(path) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace execgate
