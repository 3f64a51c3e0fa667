#pragma once

#include <functional>

#include "engine/base/policy.hpp"
#include "launcher/base/fd.hpp"

namespace execgate {

constexpr int audit_stall_timeout_ms = 2000;
constexpr size_t max_audited_command = 65536;

// A record's line, with a command cut to so many bytes.
using RecordText = std::function<std::string(size_t max_command)>;

// Sends records to a Unix socket of any type: each as one datagram, or one line.
class AuditSender {
 public:
  explicit AuditSender(AuditSink sink) : sink_(std::move(sink)) {}

  const AuditSink& sink() const { return sink_; }
  Result<> connect();
  // `line` is the record at its full size. A sink that is not required warns once, and never fails.
  Result<> send(const std::string& line, const RecordText& shorter);

 private:
  Result<> deliver(const std::string& line, const RecordText& shorter);

  AuditSink sink_;
  Fd socket_;
  bool is_stream_ = false;
  bool is_failing_ = false;
};

}  // namespace execgate
