#include "launcher/decide/audit_sender.hpp"

#include <syslog.h>

#include "launcher/decide/socket_path.hpp"

namespace execgate {
namespace {

// What receivers take by default, less the header. A record that they cut would be no JSON.
constexpr size_t max_syslog_record = 8000;
constexpr size_t max_datagram_record = 65000;
constexpr size_t least_audited_command = 128;

}  // namespace

Result<> AuditSender::connect() {
  // No wait for a reader that has stalled before.
  const timeval timeout{.tv_sec = audit_stall_timeout_ms / 1000, .tv_usec = 0};
  Result<> connected;
  for (const int type : {SOCK_DGRAM, SOCK_STREAM, SOCK_SEQPACKET}) {
    Fd socket =
        TRY(owned(::socket(AF_UNIX, type | SOCK_CLOEXEC | (is_failing_ ? SOCK_NONBLOCK : 0), 0), "socket"));
    TRY(checked(::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout), "setsockopt"));
    connected = with_socket_path(::connect, socket.get(), sink_.socket);
    if (!connected && connected.error().code == EPROTOTYPE) continue;
    if (!connected) break;
    TRY(checked(::fcntl(socket.get(), F_SETFL, 0), "fcntl"));
    socket_ = std::move(socket);
    is_stream_ = type == SOCK_STREAM;
    break;
  }
  return connected;
}

Result<> AuditSender::deliver(const std::string& line, const RecordText& shorter) {
  if (!socket_) TRY(connect());
  const size_t room = sink_.is_syslog ? max_syslog_record : is_stream_ ? SIZE_MAX : max_datagram_record;
  std::string message = line;
  for (size_t limit = max_audited_command; message.size() > room && limit > least_audited_command;)
    message = shorter(limit /= 2);
  if (sink_.is_syslog)
    message.insert(0, fmt::format("<{}>execgate[{}]: ", LOG_AUTHPRIV | LOG_INFO, ::getpid()));
  const ssize_t count = TEMP_FAILURE_RETRY(
      ::send(socket_.get(), message.data(), message.size(), MSG_NOSIGNAL | (is_failing_ ? MSG_DONTWAIT : 0)));
  if (count == std::ssize(message)) return {};
  const int code = count < 0 ? errno : EAGAIN;
  // Half a line ends its connection, so that it cannot spoil the next.
  if (count >= 0 || code != EAGAIN) socket_.reset();
  if (code != EAGAIN) return system_failure(printable(sink_.socket), code);
  return Failure(Error{printable(sink_.socket) + ": its reader has stalled", EAGAIN});
}

Result<> AuditSender::send(const std::string& line, const RecordText& shorter) {
  const bool was_connected = static_cast<bool>(socket_);
  auto sent = deliver(line, shorter);
  // The collector may have been restarted.
  if (!sent && was_connected && sent.error().code != EAGAIN) sent = deliver(line, shorter);
  const bool was_failing = std::exchange(is_failing_, !sent);
  if (sent) return {};
  Failure failure = fail("cannot send the audit record to {}", sent.error().message);
  if (sink_.is_required) return failure;
  if (!was_failing) report("warning: " + failure.value().message);
  return {};
}

}  // namespace execgate
