#pragma once

#include "launcher/base/event_loop.hpp"
#include "launcher/decide/action.hpp"
#include "launcher/decide/audit_sender.hpp"
#include "launcher/decide/run_records.hpp"
#include "launcher/state/places.hpp"

namespace execgate {

// Writes one JSON object a line for each decision, and sends it to the policy's sinks.
class AuditLog {
 public:
  static constexpr size_t max_default_size = size_t{1} << 30U;

  // `option` is --audit: a file, "-" for stderr, or empty for a file of this run's own.
  static Result<std::unique_ptr<AuditLog>> open(const std::string& option, const Places& places);
  // Past `max_size` it writes one last denial, and then fails. No record is ever dropped to make room.
  AuditLog(Fd file, std::string path, size_t max_size);

  // An error where a sink does not take the start record.
  Result<> begin(const RunFacts& facts, const Policy& policy);
  // For a policy that has replaced the one before.
  void follow(const Policy& policy);
  void end(int status, size_t denials);

  Result<> write(const Action& action, const Ruling& ruling, const Verdict& verdict);
  // Empty for stderr.
  const std::string& path() const { return path_; }
  // Is shown each decision's line once it is written.
  void set_observer(std::function<void(std::string_view)> observer) { observer_ = std::move(observer); }
  // For --audit -: what keeps the records apart from the sandbox's lines.
  using StderrWriter = std::function<Result<>(std::string_view line, int timeout_ms)>;
  void set_stderr_writer(StderrWriter writer) { write_to_stderr_ = std::move(writer); }

 private:
  void use_sinks_of(const Policy& policy);
  Result<> send(const std::string& line, const RecordText& shorter);
  Result<> write_run_record(std::string_view kind, std::string_view fields);
  Result<> append(const std::string& line);

  std::string run_;
  std::string facts_;
  std::vector<AuditSender> senders_;
  std::vector<PolicySource> sources_;
  Fd file_;
  std::string path_;
  size_t max_size_;
  bool full_ = false;
  StderrWriter write_to_stderr_ = [](std::string_view, int) -> Result<> {
    return fail("stderr is not ready");
  };
  bool may_block_ = false;
  bool torn_ = false;
  size_t size_ = 0;
  std::function<void(std::string_view)> observer_;
};

}  // namespace execgate
