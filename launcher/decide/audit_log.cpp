#include "launcher/decide/audit_log.hpp"

#include <sys/file.h>
#include <sys/random.h>

#include <algorithm>

#include "launcher/base/io.hpp"
#include "launcher/decide/control_protocol.hpp"

namespace execgate {
namespace {

constexpr size_t max_field_bytes = 4096;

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

std::string new_run_id() {
  std::array<uint64_t, 2> random{};
  std::ignore = ::getrandom(random.data(), sizeof random, 0);  // so few bytes never fail
  return fmt::format("{:016x}{:016x}", random[0], random[1]);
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

// A full disk or a crash may have cut an earlier run's last record, which must not spoil the next.
void end_last_line(int file) {
  const auto status = status_of(file);
  if (!status || !S_ISREG(status->st_mode) || status->st_size == 0) return;
  const auto reader = open_file(fd_link(file), O_RDONLY);
  char last = '\n';
  if (reader && ::pread(reader->get(), &last, 1, status->st_size - 1) == 1 && last != '\n')
    std::ignore = write_all(file, "\n");
}

// Bounds the size of a record, and notes whether anything was cut.
struct FieldWriter {
  std::string text(std::string_view value, size_t limit = max_field_bytes) {
    limit = std::min(limit, max_command_bytes);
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

  size_t max_command_bytes;
  bool truncated = false;
};

Failure full_log(size_t size) {
  return fail("the audit log has reached {} MiB; start a new run, or use --audit FILE", size >> 20U);
}

std::string record_head(std::string_view run) {
  return fmt::format(R"({{"v":1,"time":"{}","run":"{}")", timestamp(), run);
}

std::string record_line(std::string_view head, const Action& action, const Ruling& ruling,
                        const Verdict& verdict, size_t max_command_bytes) {
  const Lineage& caller = *action.lineage;
  const bool replaces_caller = action.kind == ActionKind::command && caller.process == action.process;
  FieldWriter fields{max_command_bytes};
  std::string line = fmt::format(
      R"({},"pid":{},"kind":"{}","target":{},"decision":"{}","asked":{},"by":"{}","rule":{},"parent":{})",
      head, action.process, name_of(action.kind), fields.text(action.target, max_command_bytes),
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
  if (verdict.approver) line += user_fields("approver", "approverUid", *verdict.approver);
  if (ruling.would_be) {
    line += fmt::format(R"(,"wouldBe":"{}","wouldBeRule":{})", name_of(*ruling.would_be),
                        ruling.would_be_rule.empty() ? "null" : fields.text(ruling.would_be_rule));
  }
  if (action.traced) line += R"(,"traced":true)";
  if (action.unguarded) line += R"(,"unguarded":true)";
  if (fields.truncated) line += R"(,"truncated":true)";
  return line += "}\n";
}

}  // namespace

AuditLog::AuditLog(Fd file, std::string path, size_t max_size)
    : run_(new_run_id()), file_(std::move(file)), path_(std::move(path)), max_size_(max_size) {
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
  if (option.empty()) {
    ::flock(file->get(), LOCK_SH);  // so that it is not pruned
  } else {
    path = TRY(path_of(file->get()));
    end_last_line(file->get());
  }
  return std::make_unique<AuditLog>(std::move(*file), path.starts_with('/') ? path : "",
                                    option.empty() ? max_default_size : SIZE_MAX);
}

Result<> AuditLog::append(const std::string& line) {
  // A failed write may have left half a line, which must not spoil this one.
  const std::string bytes = torn_ ? "\n" + line : line;
  // After one stall, further actions are denied without the wait.
  const int timeout = torn_ ? 0 : audit_stall_timeout_ms;
  const auto written = !file_       ? write_to_stderr_(bytes, timeout)
                       : may_block_ ? write_within(file_.get(), bytes, timeout)
                                    : write_all(file_.get(), bytes);
  torn_ = !written;
  if (!written) return fail("cannot write the audit log: {}", written.error().message);
  size_ += bytes.size();
  return {};
}

// To every sink, whichever fails.
Result<> AuditLog::send(const std::string& line, const RecordText& shorter) {
  Result<> all;
  for (AuditSender& sender : senders_) {
    if (auto sent = sender.send(line, shorter); !sent) all = std::move(sent);
  }
  return all;
}

Result<> AuditLog::write(const Action& action, const Ruling& ruling, const Verdict& verdict) {
  const std::string head = record_head(run_);
  const auto text = [&](size_t limit) { return record_line(head, action, ruling, verdict, limit); };
  const bool is_full = size_ >= max_size_;
  if (is_full && !std::exchange(full_, true))
    std::ignore = append(
        record_line(head, action, {.reason = full_log(max_size_).value().message}, {}, max_audited_command));
  if (is_full && verdict.allowed) return full_log(max_size_);
  const std::string line = text(max_audited_command);
  // The run's own log is the last to be told, so it never shows an allow that a sink has undone.
  if (auto sent = send(line, text); !sent && verdict.allowed) return sent;
  if (is_full) return full_log(max_size_);
  TRY(append(line));
  if (observer_) observer_(std::string_view(line).substr(0, line.size() - 1));
  return {};
}

// It has every field that a decision always has, for readers that know no other kind. Where the run's own log
// does not take it, the next decision says so.
Result<> AuditLog::write_run_record(std::string_view kind, std::string_view fields) {
  const std::string line = fmt::format(
      R"({},"pid":{},"kind":"{}","target":"","decision":null,"asked":false,"by":null,"rule":null,"parent":0{}}})"
      "\n",
      record_head(run_), ::getpid(), kind, fields);
  std::ignore = append(line);
  return send(line, [&](size_t) { return std::string(line); });
}

void AuditLog::use_sinks_of(const Policy& policy) {
  std::vector<AuditSender> before = std::exchange(senders_, {});
  for (const AuditSink& sink : policy.audit_sinks) {
    const auto known = std::ranges::find(before, sink, &AuditSender::sink);
    senders_.push_back(known == before.end() ? AuditSender(sink) : std::move(*known));
  }
  sources_ = policy.sources;
}

Result<> AuditLog::begin(const RunFacts& facts, const Policy& policy) {
  facts_ = start_fields(facts);
  use_sinks_of(policy);
  return write_run_record("start", facts_ + policy_fields(policy));
}

// With the start's fields, which a new sink has not seen.
void AuditLog::follow(const Policy& policy) {
  if (policy.sources == sources_) return;
  use_sinks_of(policy);
  std::ignore = write_run_record("policy", facts_ + policy_fields(policy));
}

void AuditLog::end(int status, size_t denials) {
  const auto sent = write_run_record("end", fmt::format(R"(,"status":{},"denials":{})", status, denials));
  if (!sent) report(sent.error().message);
}

}  // namespace execgate
