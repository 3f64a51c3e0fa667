#include "launcher/decide/audit_log.hpp"

#include <cstdio>
#include <ctime>

#include "launcher/base/io.hpp"
#include "launcher/decide/control_protocol.hpp"

namespace execgate {
namespace {

constexpr size_t largest_part = size_t{64} << 20U;
constexpr int patience_in_milliseconds = 2000;

// ISO 8601 in UTC. Not gmtime, which reads the time zone files.
std::string timestamp() {
  using namespace std::chrono;
  const auto now = floor<microseconds>(system_clock::now());
  const year_month_day date(floor<days>(now));
  const hh_mm_ss time(now - floor<days>(now));
  return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()}, time.hours().count(), time.minutes().count(),
                     time.seconds().count(), time.subseconds().count());
}

Result<Fd> open_for_appending(const std::string& path) {
  // An earlier run's agent could have left a link to a shell's start-up file, which would run what is logged.
  const bool is_descriptor =
      path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || path.starts_with("/proc/");
  constexpr int flags = O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY;
  auto file = open_file(path, flags | (is_descriptor ? 0 : O_CREAT | O_NOFOLLOW), 0600);
  if (file || file.error().code != ELOOP) return file;
  file = open_file(path, flags);
  if (file && !S_ISREG(TRY(status_of(file->get())).st_mode)) return file;
  return fail("{}: it is a symbolic link; name the file itself", printable(path));
}

std::string record_line(const Action& action, const Ruling& ruling, const Verdict& verdict) {
  const Lineage& caller = *action.lineage;
  const bool replaces_caller = action.kind == ActionKind::command && caller.process == action.process;
  std::string line = fmt::format(
      R"({{"v":1,"time":"{}","pid":{},"kind":"{}","target":{},"decision":"{}","asked":{},"by":"{}","rule":{},"parent":{})",
      timestamp(), action.process, name_of(action.kind), json_string(action.target),
      verdict.allowed ? "allow" : "deny", verdict.asked, name_of(verdict.by),
      ruling.rule.empty() ? "null" : json_string(ruling.rule),
      replaces_caller ? caller.parent : caller.process);
  if (action.kind == ActionKind::command) {
    line += fmt::format(R"(,"argv":{},"exe":{},"cwd":{})", json_strings(action.argv), json_string(action.exe),
                        json_string(action.cwd));
  }
  if (!verdict.allowed && !ruling.reason.empty()) line += R"(,"reason":)" + json_string(ruling.reason);
  if (verdict.allowed && verdict.by == Basis::approver)
    line += fmt::format(R"(,"scope":"{}")", scope_name(verdict.scope));
  if (action.traced) line += R"(,"traced":true)";
  if (action.unguarded) line += R"(,"unguarded":true)";
  return line += "}\n";
}

}  // namespace

std::string audit_folder(const Places& places) {
  return places.state + "/audit";
}

AuditLog::AuditLog(Fd file, std::string path, bool capped)
    : file_(std::move(file)), path_(std::move(path)), capped_(capped) {
  const auto status = status_of(file_.get());
  may_block_ = !status || !S_ISREG(status->st_mode);
}

Result<std::unique_ptr<AuditLog>> AuditLog::open(const std::string& option, const Places& places) {
  if (option == "-") return std::unique_ptr<AuditLog>(new AuditLog(Fd(), "", false));
  std::string path = option;
  if (option.empty()) {
    TRY(make_folders(audit_folder(places)));
    std::string time = timestamp();
    std::erase(time, ':');
    path = fmt::format("{}/{}-{}.jsonl", audit_folder(places), time, ::getpid());
  }
  auto file = open_for_appending(path);
  if (!file) return fail("cannot open the audit log {}", file.error().message);
  if (!option.empty()) path = TRY(path_of(file->get()));
  return std::unique_ptr<AuditLog>(
      new AuditLog(std::move(*file), path.starts_with('/') ? path : "", option.empty()));
}

Result<> AuditLog::append(std::string_view line) {
  if (capped_ && size_ >= largest_part) {
    if (::rename(path_.c_str(), (path_ + ".1").c_str()) != 0 && errno != ENOENT)
      return system_failure("rename");
    file_ = TRY(open_for_appending(path_));
    size_ = 0;
  }
  size_ += line.size();
  // After one stall, further actions are denied without the wait.
  const int patience = torn_ ? 0 : patience_in_milliseconds;
  return may_block_ ? write_within(file_ ? file_.get() : STDERR_FILENO, line, patience)
                    : write_all(file_.get(), line);
}

Result<> AuditLog::write(const Action& action, const Ruling& ruling, const Verdict& verdict) {
  const std::string line = record_line(action, ruling, verdict);
  // A failed write may have left half a line, which must not spoil this one.
  const auto written = torn_ ? append("\n" + line) : append(line);
  torn_ = !written;
  if (!written) return fail("cannot write the audit log: {}", written.error().message);
  if (observer_) observer_(std::string_view(line).substr(0, line.size() - 1));
  return {};
}

}  // namespace execgate
