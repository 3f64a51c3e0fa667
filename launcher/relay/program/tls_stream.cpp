#include "launcher/relay/program/tls_stream.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

namespace execgate::relay {

// Stands in for OpenSSL's socket BIO, which cannot put bytes back and raises SIGPIPE.
struct TlsStream::Socket {
  int socket;
  std::string already_read;

  static Socket& of(BIO* bio) {
    BIO_clear_retry_flags(bio);
    return *static_cast<Socket*>(BIO_get_data(bio));
  }
  ssize_t read(char* into, size_t size) {
    const size_t copied = already_read.copy(into, size);
    already_read.erase(0, copied);
    return copied > 0 ? static_cast<ssize_t>(copied) : recv(socket, into, size, MSG_DONTWAIT);
  }
  static int receive(BIO* bio, char* into, int size) {
    const ssize_t received = of(bio).read(into, size);
    if (received < 0 && errno == EAGAIN) BIO_set_retry_read(bio);
    return static_cast<int>(received);
  }
  static int transmit(BIO* bio, const char* from, int size) {
    const ssize_t sent = send(of(bio).socket, from, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno == EAGAIN) BIO_set_retry_write(bio);
    return static_cast<int>(sent);
  }
  static const BIO_METHOD* method() {
    static const BIO_METHOD* const made = [] {
      BIO_METHOD* method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "relay");
      BIO_meth_set_read(method, receive);
      BIO_meth_set_write(method, transmit);
      BIO_meth_set_ctrl(method,
                        [](BIO*, int command, long, void*) -> long { return command == BIO_CTRL_FLUSH; });
      return method;
    }();
    return made;
  }
};

TlsStream::TlsStream(SSL* session, int socket, std::string already_read)
    : socket_(std::make_unique<Socket>(Socket{socket, std::move(already_read)})),
      session_(session, SSL_free) {
  if (is_plain()) return;
  // Without a BIO, the handshake fails.
  if (BIO* bio = BIO_new(Socket::method())) {
    BIO_set_data(bio, socket_.get());
    SSL_set_bio(session, bio, bio);
  }
  SSL_set_mode(session, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
  SSL_set_read_ahead(session, 1);
}

TlsStream::TlsStream(TlsStream&&) noexcept = default;
TlsStream& TlsStream::operator=(TlsStream&&) noexcept = default;
TlsStream::~TlsStream() = default;

TlsStream::State TlsStream::state_after(int returned) {
  switch (SSL_get_error(session_.get(), returned)) {
    case SSL_ERROR_NONE:
      return State::ready;
    case SSL_ERROR_WANT_READ:
      return State::wants_read;
    case SSL_ERROR_WANT_WRITE:
      return State::wants_write;
    case SSL_ERROR_ZERO_RETURN:
      return State::closed;
    default:
      break;
  }
  const long verification = SSL_get_verify_result(session_.get());
  const char* reason = verification != X509_V_OK ? X509_verify_cert_error_string(verification)
                                                 : ERR_reason_error_string(ERR_peek_error());
  failure_ = reason != nullptr ? reason : "the connection was cut";
  const int code = ERR_GET_REASON(ERR_peek_error());
  rejected_ = code == SSL_R_TLSV1_ALERT_UNKNOWN_CA || code == SSL_R_SSLV3_ALERT_BAD_CERTIFICATE ||
              code == SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN;
  // The queue belongs to the thread, and what is left in it would fail the next connection.
  ERR_clear_error();
  return State::failed;
}

TlsStream::State TlsStream::plain_state(long returned, State waiting) {
  if (returned >= 0) return returned > 0 ? State::ready : State::closed;
  if (errno == EAGAIN) return waiting;
  failure_ = "the connection was cut";
  return State::failed;
}

TlsStream::State TlsStream::handshake() {
  if (is_plain()) return State::ready;
  ERR_clear_error();
  return state_after(SSL_do_handshake(session_.get()));
}

TlsStream::State TlsStream::read(std::string& into) {
  char record[SSL3_RT_MAX_PLAIN_LENGTH];
  const int size = is_plain() ? static_cast<int>(socket_->read(record, sizeof record))
                              : SSL_read(session_.get(), record, sizeof record);
  if (size > 0) into.append(record, size);
  return is_plain() ? plain_state(size, State::wants_read) : state_after(size);
}

TlsStream::State TlsStream::write(std::string& from) {
  while (is_plain()) {
    const ssize_t sent = send(socket_->socket, from.data(), from.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0) from.erase(0, sent);
    if (sent <= 0 || from.empty()) return plain_state(sent, State::wants_write);
  }
  const int size = SSL_write(session_.get(), from.data(), static_cast<int>(from.size()));
  if (size > 0) from.erase(0, size);
  return state_after(size);
}

TlsStream::State TlsStream::finish_writing() {
  const int returned = is_plain() ? 0 : SSL_shutdown(session_.get());
  const State state = returned >= 0 ? State::ready : state_after(returned);
  if (state != State::wants_write) shutdown(socket_->socket, SHUT_WR);
  return state;
}

}  // namespace execgate::relay
