#include "launcher/decide/audit_log.hpp"

#include "launcher/base/io.hpp"
#include "launcher/decide/control_protocol.hpp"

namespace execgate {
namespace {

constexpr size_t max_command_bytes = 65536;
constexpr size_t max_field_bytes = 4096;
constexpr int stall_timeout_ms = 2000;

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

// Bounds the size of a record, and notes whether anything was cut.
struct FieldWriter {
  std::string text(std::string_view value, size_t limit = max_field_bytes) {
    truncated |= value.size() > limit;
    return json_string(value.substr(0, limit));
  }

  // The longest arguments give way first, so that padding cannot push the others out of sight.
  std::string arguments(const Words& argv) {
    const auto size_with = [&](size_t limit) {
      size_t size = 0;
      for (const std::string& argument : argv) size += std::min(argument.size(), limit) + 1;
      return size;
    };
    size_t limit = max_command_bytes;
    while (limit > 64 && size_with(limit) > max_command_bytes) limit /= 2;
    Words kept;
    for (size_t size = 0; kept.size() < argv.size() && size < max_command_bytes;) {
      size += std::min(argv[kept.size()].size(), limit) + 1;
      kept.push_back(text(argv[kept.size()], limit));
    }
    truncated |= kept.size() < argv.size();
    return "[" + join(kept, ",") + "]";
  }

  bool truncated = false;
};

std::string record_line(const Action& action, const Ruling& ruling, const Verdict& verdict) {
  const Lineage& caller = *action.lineage;
  const bool replaces_caller = action.kind == ActionKind::command && caller.process == action.process;
  FieldWriter fields;
  std::string line = fmt::format(
      R"({{"v":1,"time":"{}","pid":{},"kind":"{}","target":{},"decision":"{}","asked":{},"by":"{}","rule":{},"parent":{})",
      timestamp(), action.process, name_of(action.kind), fields.text(action.target, max_command_bytes),
      verdict.allowed ? "allow" : "deny", verdict.asked, name_of(verdict.by),
      ruling.rule.empty() ? "null" : fields.text(ruling.rule),
      replaces_caller ? caller.parent : caller.process);
  if (action.kind == ActionKind::command) {
    line += fmt::format(R"(,"argv":{},"exe":{},"cwd":{})", fields.arguments(action.argv),
                        fields.text(action.exe), fields.text(action.cwd));
  }
  if (action.kind == ActionKind::http) {
    const std::string_view target = action.target;
    line += fmt::format(R"(,"method":{},"path":{})", fields.text(target.substr(0, target.find(' '))),
                        fields.text(target.substr(target.find('/')), max_command_bytes));
  }
  if (!verdict.allowed && !ruling.reason.empty()) line += R"(,"reason":)" + fields.text(ruling.reason);
  if (verdict.allowed && verdict.by == Basis::approver)
    line += fmt::format(R"(,"scope":"{}")", scope_name(verdict.scope));
  if (action.traced) line += R"(,"traced":true)";
  if (action.unguarded) line += R"(,"unguarded":true)";
  if (fields.truncated) line += R"(,"truncated":true)";
  return line += "}\n";
}

}  // namespace

AuditLog::AuditLog(Fd file, std::string path, size_t max_size)
    : file_(std::move(file)), path_(std::move(path)), max_size_(max_size) {
  const auto status = status_of(file_.get());
  may_block_ = !status || !S_ISREG(status->st_mode);
}

Result<std::unique_ptr<AuditLog>> AuditLog::open(const std::string& option, const Places& places) {
  if (option == "-") return std::make_unique<AuditLog>(Fd(), "", SIZE_MAX);
  std::string path = option;
  if (option.empty()) {
    TRY(make_folders(places.audit()));
    std::string time = timestamp();
    std::erase(time, ':');
    path = fmt::format("{}/{}-{}.jsonl", places.audit(), time, ::getpid());
  }
  auto file = open_for_appending(path);
  if (!file) return fail("cannot open the audit log {}", file.error().message);
  if (!option.empty()) path = TRY(path_of(file->get()));
  return std::make_unique<AuditLog>(std::move(*file), path.starts_with('/') ? path : "",
                                    option.empty() ? max_default_size : SIZE_MAX);
}

Result<> AuditLog::append(const std::string& line) {
  // A failed write may have left half a line, which must not spoil this one.
  const std::string bytes = torn_ ? "\n" + line : line;
  // After one stall, further actions are denied without the wait.
  const int timeout = torn_ ? 0 : stall_timeout_ms;
  const auto written = !file_       ? write_to_stderr_(bytes, timeout)
                       : may_block_ ? write_within(file_.get(), bytes, timeout)
                                    : write_all(file_.get(), bytes);
  torn_ = !written;
  if (!written) return fail("cannot write the audit log: {}", written.error().message);
  size_ += bytes.size();
  if (observer_) observer_(std::string_view(line).substr(0, line.size() - 1));
  return {};
}

Result<> AuditLog::write(const Action& action, const Ruling& ruling, const Verdict& verdict) {
  if (size_ < max_size_) return append(record_line(action, ruling, verdict));
  const Failure full =
      fail("the audit log has reached {} MiB; start a new run, or use --audit FILE", max_size_ >> 20U);
  if (!std::exchange(full_, true)) TRY(append(record_line(action, {.reason = full.value().message}, {})));
  return full;
}

}  // namespace execgate
