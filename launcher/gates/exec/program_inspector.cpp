#include "launcher/gates/exec/program_inspector.hpp"

#include <sys/statvfs.h>

#include <algorithm>

#include "launcher/kernel/path_resolver.hpp"

namespace execgate {
namespace {

constexpr size_t max_known_programs = 4096;
constexpr size_t max_text_size = size_t{1} << 18U;

Result<ExecutableFormat> read_format(int readable) {
  std::array<char, ExecutableFormat::header_size> header;
  const ssize_t length = ::pread(readable, header.data(), header.size(), 0);
  TRY(checked(length, "read"));
  return ExecutableFormat::of({header.data(), static_cast<size_t>(length)});
}

bool is_descriptor_path(std::string_view path) {
  return path.starts_with("/proc/") || path.starts_with("/dev/fd/") || path.starts_with("/dev/std");
}

}  // namespace

bool ProgramInspector::agent_can_change(const View& view, const std::string& real_path) const {
  if (!rules_allow_writing_(real_path)) return false;
  const auto file = view.open(real_path, O_PATH);
  const auto status = file ? status_of(file->get()) : Failure(file.error());
  return !status || status->st_uid == ::geteuid() ||
         ::faccessat(AT_FDCWD, fd_link(file->get()).c_str(), W_OK, AT_EACCESS) == 0;
}

// Whether the agent can replace no name on the way to the file, through every link, and cannot change the
// file.
bool ProgramInspector::is_unchangeable(const View& view, const std::string& path) const {
  const auto is_mount_point = [&](const std::string& name) {
    struct statx status{};
    return view.is_private() &&
           ::statx(view.root(), name.c_str() + 1, AT_SYMLINK_NOFOLLOW, 0, &status) == 0 &&
           (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
  };
  // From another mount namespace, such as an engine's, a writable mount can be given a mount point's name.
  const auto is_read_only = [&] {
    struct statvfs mount{};
    return ::fstatvfs(view.open(path, O_PATH).value_or(Fd()).get(), &mount) == 0 &&
           (mount.f_flag & ST_RDONLY) != 0;
  };
  const auto can_be_replaced = [&](const std::string& name) {
    return name == "/proc" || (agent_can_change(view, std::string(folder_of(name))) &&
                               !(is_mount_point(name) && is_read_only()));
  };
  const Location location = view.locate(path);
  Words names = location.links;
  names.insert(names.end(), location.left_folders.begin(), location.left_folders.end());
  names.push_back(location.real);
  for (std::string name : names) {
    for (; name != "/"; name = std::string(folder_of(name))) {
      if (can_be_replaced(name)) return false;
    }
  }
  return location.exists && !agent_can_change(view, location.real);
}

bool ProgramInspector::is_unchanged_on_path(const View& view, const ProgramFile& file) const {
  const std::string& path = file.program.path;
  const auto installed = index_.unchanged_on_path(base_name(path), file.stamp);
  if (!installed || *installed == path) return installed.has_value();
  // An interpreter opens its script again, by a name that could by then lead elsewhere.
  if (!file.format.is_elf && is_unchangeable(view, *installed)) return false;
  return view.locate(std::string(folder_of(path))).real ==
         view.locate(std::string(folder_of(*installed))).real;
}

Result<ProgramFile> ProgramInspector::describe(const Target& target, int file, const FileStamp& stamp,
                                               const std::string& path) const {
  // Another process's lease on the file would hold up a blocking open for 45 s.
  const auto readable = open_file(fd_link(file), O_RDONLY | O_NONBLOCK);
  if (!readable && readable.error().code == EWOULDBLOCK)
    return fail("another process holds a lease on the program, so it cannot be judged");
  if (!readable)
    return Failure(Error{"the program cannot be read, so it cannot be judged",
                         readable.error().code == EACCES ? EPERM : 0});
  std::string real = TRY(path_of(file));
  auto format = TRY(read_format(readable->get()));
  ProgramFile found{.program = {path, std::move(real)}, .stamp = stamp, .format = std::move(format)};
  Program& program = found.program;
  program.known_as = TRY(index_.names_of(readable->get(), stamp));
  program.shebang = found.format.shebang;
  program.is_dynamic_loader = found.format.is_elf && is_dynamic_loader(reader_of_file(readable->get()));
  if (path.empty()) program.path = program.real_path;

  // In a root of the agent's making, even the real program loads the agent's libraries.
  const View& view = target.view();
  const bool same_root = !target.context().changed_root ||
                         FileId::of(TRY(target.stat_entry("root"))) == FileId::of(TRY(view.status("/")));
  const auto named = view.status(program.path);
  if (!same_root || (path.empty() && !found.format.is_elf) || !named || FileId::of(*named) != stamp.id)
    return found;
  found.is_unchangeable = is_unchangeable(view, program.path);
  program.genuine = found.is_unchangeable || is_unchanged_on_path(view, found);
  program.is_projects_own = std::ranges::any_of(
      index_.project_folders_with(base_name(program.path), stamp), [&](const std::string& folder) {
        return folder == view.locate(std::string(folder_of(program.path))).real;
      });
  return found;
}

Result<ProgramFilePtr> ProgramInspector::inspect(const Target& target, int file, const std::string& path) {
  const struct stat status = TRY(status_of(file));
  if (!S_ISREG(status.st_mode)) return system_failure(path, EACCES);
  const FileStamp stamp = FileStamp::of(status);
  // A file of this run could change again within one tick of the clock, and keep its stamp.
  const bool is_cacheable = !path.empty() && !target.context().changed_root && index_.predates_start(stamp);
  if (const auto found = known_.find(path);
      is_cacheable && found != known_.end() && found->second->stamp == stamp) {
    return found->second;
  }
  ProgramFilePtr described = std::make_shared<ProgramFile>(TRY(describe(target, file, stamp, path)));
  if (known_.size() >= max_known_programs) known_.clear();
  if (is_cacheable) known_[path] = described;
  return described;
}

bool ProgramInspector::runs_a_watched_script(const FileId& interpreter) {
  if (!watched_interpreters_) {
    watched_interpreters_.emplace();
    for (const std::string& path : index_.watched_paths()) {
      const auto file = index_.view().open(path, O_RDONLY | O_NONBLOCK);
      const Words shebang = file ? read_format(file->get()).value_or(ExecutableFormat{}).shebang : Words{};
      if (shebang.empty() || base_name(shebang[0]) == "env") continue;
      if (const auto status = index_.view().status(shebang[0]))
        watched_interpreters_->insert(FileId::of(*status));
    }
  }
  return watched_interpreters_->contains(interpreter);
}

Result<ProgramFilePtr> CommandFiles::adopt(int file, std::string_view path, std::string_view folder) {
  std::string absolute;
  for (const auto part : {path.starts_with('/') ? "" : folder, path}) {
    for (const auto name : split(part, '/')) {
      if (name != ".") absolute.append("/").append(name);
    }
  }
  // Such a name says nothing, and the file's own takes its place.
  if (path.empty() || (is_descriptor_path(absolute) && TRY(read_link(fd_link(file))) != absolute))
    absolute.clear();
  return seen_[std::string(path)] = TRY(inspector_.inspect(target_, file, absolute));
}

Result<ProgramFilePtr> CommandFiles::find(std::string_view path) {
  if (const auto found = seen_.find(path); found != seen_.end()) return found->second;
  return adopt(TRY(resolve_path(target_, AT_FDCWD, path, LastLink::follow)).get(), path, cwd_);
}

std::optional<Program> CommandFiles::inspect(std::string_view path) {
  const auto file = find(path);
  if (file) return (*file)->program;
  note_failure(file.error());
  return std::nullopt;
}

std::optional<std::string> CommandFiles::real_path(std::string_view path) {
  const auto file = resolve_path(target_, AT_FDCWD, path, LastLink::follow);
  auto found = file ? path_of(file->get()) : Failure(file.error());
  if (found) return std::move(*found);
  note_failure(found.error());
  return std::nullopt;
}

std::string CommandFiles::read_text(std::string_view path) {
  const auto read = [&]() -> Result<std::string> {
    const Fd file = TRY(resolve_path(target_, AT_FDCWD, path, LastLink::follow));
    if (!S_ISREG(TRY(status_of(file.get())).st_mode)) return "";
    return read_all(TRY(open_file(fd_link(file.get()), O_RDONLY | O_NONBLOCK)).get(), max_text_size);
  };
  return read().value_or("");
}

void CommandFiles::note_failure(const Error& error) {
  // What the command cannot open either is no danger.
  if (std::ranges::count(std::array{ENOENT, ENOTDIR, EACCES, EPERM, ELOOP, ENAMETOOLONG}, error.code) == 0)
    failure_ = error;
}

}  // namespace execgate
