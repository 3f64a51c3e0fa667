#include "launcher/gates/exec/program_inspector.hpp"

#include <deque>

#include "launcher/kernel/path_resolver.hpp"

namespace execgate {
namespace {

constexpr size_t most_known_programs = 4096;
constexpr int most_links_in_a_name = 40;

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

bool ProgramInspector::agent_can_change(const std::string& real_path, const struct stat& status) const {
  return rules_allow_writing_(real_path) &&
         (status.st_uid == ::geteuid() || ::faccessat(AT_FDCWD, real_path.c_str(), W_OK, AT_EACCESS) == 0);
}

// Whether no folder on the way to the file, through every link, and not the file itself, is the agent's.
bool ProgramInspector::is_fixed(const std::string& path) const {
  std::deque<std::string> names;
  std::string reached;
  const auto enter = [&](std::string_view more) {
    const auto pieces = split(more, '/');
    names.insert(names.begin(), pieces.begin(), pieces.end());
    if (more.starts_with('/')) reached.clear();
  };
  struct stat status{};
  if (::stat("/", &status) != 0 || agent_can_change("/", status)) return false;
  enter(path);
  for (int links = 0; !names.empty();) {
    const std::string name = std::move(names.front());
    names.pop_front();
    if (name == "..") reached.resize(reached.empty() ? 0 : reached.rfind('/'));
    if (name == ".." || name == ".") continue;
    const std::string next = fmt::format("{}/{}", reached, name);
    if (next == "/proc" || ::lstat(next.c_str(), &status) != 0) return false;
    if (S_ISLNK(status.st_mode)) {
      const auto link = read_link(next);
      if (!link || ++links > most_links_in_a_name) return false;
      enter(*link);
    } else if (agent_can_change(next, status)) {
      return false;
    } else {
      reached = next;
    }
  }
  return true;
}

bool ProgramInspector::is_unchanged_on_path(const ProgramFile& file) const {
  const std::string& path = file.program.path;
  const auto installed = index_.unchanged_on_path(base_name(path), file.stamp);
  if (!installed || *installed == path) return installed.has_value();
  // An interpreter opens its script again, by a name that could by then lead elsewhere.
  if (!file.format.is_elf && is_fixed(*installed)) return false;
  const auto folder = real_path(std::string(folder_of(path)));
  return folder && *folder == real_path(std::string(folder_of(*installed))).value_or("");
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
  ProgramFile found{
      .program = {path, TRY(path_of(file))}, .stamp = stamp, .format = TRY(read_format(readable->get()))};
  Program& program = found.program;
  program.known_as = TRY(index_.names_of(readable->get(), stamp));
  program.shebang = found.format.shebang;
  program.is_dynamic_loader = found.format.is_elf && is_dynamic_loader(readable->get());
  if (path.empty()) program.path = program.real_path;

  // In a root of the agent's making, even the real program loads the agent's libraries.
  const bool same_root =
      !target.divergence().root || FileId::of(TRY(target.stat_entry("root"))) ==
                                       FileId::of(TRY(status_of(TRY(open_file("/", O_PATH)).get())));
  struct stat named{};
  if (!same_root || (path.empty() && !found.format.is_elf) || ::stat(program.path.c_str(), &named) != 0 ||
      FileId::of(named) != stamp.id) {
    return found;
  }
  found.fixed_name = is_fixed(program.path);
  program.genuine = found.fixed_name || is_unchanged_on_path(found);
  return found;
}

Result<ProgramFilePtr> ProgramInspector::inspect(const Target& target, int file, const std::string& path) {
  const struct stat status = TRY(status_of(file));
  if (!S_ISREG(status.st_mode)) return system_failure(path, EACCES);
  const FileStamp stamp = FileStamp::of(status);
  // A file of this run could change again within one tick of the clock, and keep its stamp.
  const bool lasting = !path.empty() && !target.divergence().root && index_.predates_start(stamp);
  if (const auto found = known_.find(path);
      lasting && found != known_.end() && found->second->stamp == stamp) {
    return found->second;
  }
  ProgramFilePtr described = std::make_shared<ProgramFile>(TRY(describe(target, file, stamp, path)));
  if (known_.size() >= most_known_programs) known_.clear();
  if (lasting) known_[path] = described;
  return described;
}

bool ProgramInspector::runs_a_watched_script(const FileId& interpreter) {
  if (!watched_interpreters_) {
    watched_interpreters_.emplace();
    for (const std::string& path : index_.watched_paths()) {
      const auto file = open_file(path, O_RDONLY | O_NONBLOCK);
      const Words shebang = file ? read_format(file->get()).value_or(ExecutableFormat{}).shebang : Words{};
      struct stat status{};
      if (!shebang.empty() && base_name(shebang[0]) != "env" && ::stat(shebang[0].c_str(), &status) == 0) {
        watched_interpreters_->insert(FileId::of(status));
      }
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
  const int code = file.error().code;
  // What the command cannot open either is no danger.
  if (std::ranges::count(std::array{ENOENT, ENOTDIR, EACCES, EPERM, ELOOP, ENAMETOOLONG}, code) == 0)
    failure_ = file.error();
  return std::nullopt;
}

}  // namespace execgate
