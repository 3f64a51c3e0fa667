#include "launcher/gates/file/special_files.hpp"

#include <linux/major.h>
#include <sys/sysmacros.h>

#include "engine/base/numbers.hpp"

namespace execgate {
namespace {

struct ProcessFile {
  pid_t thread = 0;  // zero for a file that is no process's
  std::string_view entry;
};

ProcessFile process_file_at(std::string_view path) {
  const auto names = split(path, '/');
  const size_t owner = names.size() > 3 && names[2] == "task" ? 3 : 1;
  if (names.size() <= owner) return {};
  return {static_cast<pid_t>(number_in(names[owner])), names.size() > owner + 1 ? names[owner + 1] : ""};
}

dev_t terminal_of(pid_t thread) {
  return process_stat_field(thread, StatField::terminal);
}

bool holds_master(const Target& process, unsigned index) {
  const std::string wanted = fmt::format("\ntty-index:\t{}\n", index);
  Words masters;
  process.each_descriptor([&](const std::string& number, const std::string& link) {
    if (link.ends_with("/ptmx")) masters.push_back(number);
    return true;
  });
  return std::ranges::any_of(masters, [&](const std::string& number) {
    return process.read_entry("fdinfo/" + number).value_or("").find(wanted) != std::string::npos;
  });
}

}  // namespace

bool may_read_process_file(std::string_view path, const Target& caller, const Lineages& lineages,
                           bool hides_command_lines) {
  static constexpr auto open_to_all = std::to_array<std::string_view>(
      {"", "task", "stat", "statm", "status", "cmdline", "comm", "cgroup", "limits", "loginuid", "mounts",
       "mountinfo", "net", "oom_score", "oom_score_adj"});
  // These list the IPC objects of whoever opens them. Programs then ask the kernel instead.
  if (caller.view().is_private() && folder_of(path) == "/proc/sysvipc") return false;
  const ProcessFile file = process_file_at(path);
  const bool is_open =
      std::ranges::count(open_to_all, file.entry) > 0 && !(hides_command_lines && file.entry == "cmdline");
  return file.thread == 0 || is_open || lineages.is_inside(caller.outer_id(file.thread));
}

bool may_write_process_file(std::string_view path, const Target& caller) {
  const ProcessFile file = process_file_at(path);
  if (file.entry != "mem" && file.entry != "comm" && file.entry != "coredump_filter") return false;
  const auto owner = read_process_status(caller.outer_id(file.thread));
  if (!owner) return false;
  return owner->process == caller.process() ||
         (file.entry == "mem" && owner->tracer != 0 && Target(owner->tracer).process() == caller.process());
}

bool is_terminal(const struct stat& status) {
  constexpr unsigned first_serial_line = 64;
  const dev_t device = status.st_rdev;
  return S_ISCHR(status.st_mode) &&
         (major(device) == UNIX98_PTY_SLAVE_MAJOR || device == makedev(TTYAUX_MAJOR, 1) ||
          (major(device) == TTY_MAJOR && minor(device) < first_serial_line));
}

bool is_controlling_terminal_alias(const struct stat& status) {
  return S_ISCHR(status.st_mode) && status.st_rdev == makedev(TTYAUX_MAJOR, 0);
}

bool is_sandbox_terminal(const HeldFile& terminal, const Target& caller, const Lineages& lineages) {
  if (!is_within(terminal.path, "/dev/pts")) return false;
  if (caller.view().is_private()) return true;
  const unsigned index = minor(terminal.status.st_rdev);
  if (holds_master(caller, index) || terminal_of(caller.thread()) == terminal.status.st_rdev) return true;
  return std::ranges::any_of(all_processes(), [&](pid_t process) {
    return (process == ::getpid() || lineages.is_inside(process)) &&
           holds_master(Target(process, caller.context()), index);
  });
}

Result<Fd> controlling_terminal(const Target& caller) {
  const dev_t terminal = terminal_of(caller.thread());
  if (!caller.view().is_private() && terminal != 0 && terminal == terminal_of(::getpid()))
    return open_file("/dev/tty", O_PATH);
  if (major(terminal) != UNIX98_PTY_SLAVE_MAJOR) return system_failure("/dev/tty", ENXIO);
  return caller.view().open(fmt::format("/dev/pts/{}", minor(terminal)), O_PATH);
}

}  // namespace execgate
