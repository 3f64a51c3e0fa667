#include "launcher/kernel/process_status.hpp"

#include <algorithm>
#include <charconv>

#include "engine/base/numbers.hpp"
#include "launcher/base/io.hpp"

namespace execgate {
namespace {

// The numbers on the line "NAME:". The first line, the thread's own name, cannot forge one: it is escaped.
std::vector<uint64_t> status_field(std::string_view status, std::string_view name, int base) {
  const size_t start = status.find(fmt::format("\n{}:", name));
  if (start == std::string_view::npos) return {};
  const char* end = status.data() + std::min(status.find('\n', start + 1), status.size());
  std::vector<uint64_t> numbers;
  for (const char* at = status.data() + start + name.size() + 2; at < end;) {
    uint64_t number = 0;
    const auto [next, error] = std::from_chars(at, end, number, base);
    if (error == std::errc{}) numbers.push_back(number);
    at = std::max(next, at + 1);
  }
  return numbers;
}

}  // namespace

Result<ProcessStatus> read_process_status(pid_t thread) {
  const auto text = read_file(fmt::format("/proc/{}/status", thread), 1U << 20U);
  if (!text)
    return Failure(Error{text.error().message, text.error().code == ENOENT ? ESRCH : text.error().code});
  const auto one = [&](std::string_view name, int base = 10) {
    const auto numbers = status_field(*text, name, base);
    return numbers.empty() ? 0 : numbers[0];
  };
  const auto uids = status_field(*text, "Uid", 10);
  const auto gids = status_field(*text, "Gid", 10);
  const auto groups = status_field(*text, "Groups", 10);
  if (uids.size() != 4 || gids.size() != 4) return fail("cannot read the ids of process {}", thread);

  ProcessStatus status;
  status.process = static_cast<pid_t>(one("Tgid"));
  const auto innermost = [&](std::string_view name, pid_t outer) {
    const auto numbers = status_field(*text, name, 10);
    return numbers.empty() ? outer : static_cast<pid_t>(numbers.back());
  };
  status.inner_process = innermost("NStgid", status.process);
  status.inner_thread = innermost("NSpid", thread);
  status.parent = static_cast<pid_t>(one("PPid"));
  status.tracer = static_cast<pid_t>(one("TracerPid"));
  status.threads = static_cast<int>(one("Threads"));
  status.umask = static_cast<mode_t>(one("Umask", 8));
  std::ranges::copy(uids, status.identity.uids.begin());
  std::ranges::copy(gids, status.identity.gids.begin());
  status.identity.groups.assign(groups.begin(), groups.end());
  status.identity.capabilities = one("CapEff", 16);
  const uint64_t blocked = one("SigBlk", 16);
  status.thread_signals = one("SigPnd", 16) & ~blocked;
  status.process_signals = one("ShdPnd", 16) & ~blocked;
  status.ignored_signals = one("SigIgn", 16);
  status.caught_signals = one("SigCgt", 16);
  constexpr std::string_view state_label = "\nState:\t";
  if (const size_t at = text->find(state_label); at != std::string::npos)
    status.state = (*text)[at + state_label.size()];
  if (status.state == 'D')
    status.held_up_signals = (one("SigPnd", 16) | one("ShdPnd", 16)) & ~status.ignored_signals;
  return status;
}

uint64_t process_stat_field(pid_t thread, StatField field) {
  const std::string line = read_file(fmt::format("/proc/{}/stat", thread), 4096).value_or("");
  // The second field is the thread's name, which may hold anything.
  const auto fields = split(std::string_view(line).substr(std::min(line.rfind(')'), line.size())), ' ');
  const size_t index = static_cast<size_t>(field) - 2;
  return index < fields.size() ? number_in(fields[index]) : 0;
}

bool has_mixed_ids(pid_t thread) {
  const auto status = read_process_status(thread);
  const auto mixed = [](const auto& ids) { return ids[0] != ids[1] || ids[0] != ids[2]; };
  return status && (mixed(status->identity.uids) || mixed(status->identity.gids));
}

std::optional<int> sleeping_call_of(pid_t thread) {
  if (const auto text = read_file(fmt::format("/proc/{}/syscall", thread), 4096)) {
    int number = 0;
    const auto [end, error] = std::from_chars(text->data(), text->data() + text->size(), number);
    return error == std::errc{} ? std::optional(number) : std::nullopt;
  }
  // That file is root's once the thread has ended.
  const auto status = read_process_status(thread);
  return (status ? status->state == 'Z' : status.error().code == ESRCH) ? std::optional(-1) : std::nullopt;
}

bool may_still_be_in_call(pid_t thread, int call_number) {
  return sleeping_call_of(thread).value_or(call_number) == call_number;
}

std::vector<pid_t> all_processes() {
  std::vector<pid_t> processes;
  for (const std::string& name : list_folder("/proc").value_or(Words{})) {
    if (const auto process = static_cast<pid_t>(number_in(name))) processes.push_back(process);
  }
  return processes;
}

}  // namespace execgate
