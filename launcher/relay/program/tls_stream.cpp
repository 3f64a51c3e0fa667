#include "launcher/relay/program/tls_stream.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

namespace execgate {

// Stands in for OpenSSL's socket BIO, which cannot put bytes back and raises SIGPIPE.
struct TlsStream::Wire {
  int socket;
  std::string already_read;

  static Wire& of(BIO* bio) {
    BIO_clear_retry_flags(bio);
    return *static_cast<Wire*>(BIO_get_data(bio));
  }
  static int receive(BIO* bio, char* into, int size) {
    Wire& wire = of(bio);
    if (const size_t copied = wire.already_read.copy(into, size)) {
      wire.already_read.erase(0, copied);
      return static_cast<int>(copied);
    }
    const ssize_t received = recv(wire.socket, into, size, MSG_DONTWAIT);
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
    : wire_(std::make_unique<Wire>(Wire{socket, std::move(already_read)})), session_(session, SSL_free) {
  // Without a BIO, the handshake fails.
  if (BIO* bio = BIO_new(Wire::method())) {
    BIO_set_data(bio, wire_.get());
    SSL_set_bio(session, bio, bio);
  }
  SSL_set_mode(session, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
  SSL_set_read_ahead(session, 1);
}

TlsStream::TlsStream(TlsStream&&) noexcept = default;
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

TlsStream::State TlsStream::handshake() {
  ERR_clear_error();
  return state_after(SSL_do_handshake(session_.get()));
}

TlsStream::State TlsStream::read(std::string& into) {
  char record[SSL3_RT_MAX_PLAIN_LENGTH];
  const int size = SSL_read(session_.get(), record, sizeof record);
  if (size > 0) into.append(record, size);
  return state_after(size);
}

TlsStream::State TlsStream::write(std::string& from) {
  const int size = SSL_write(session_.get(), from.data(), static_cast<int>(from.size()));
  if (size > 0) from.erase(0, size);
  return state_after(size);
}

TlsStream::State TlsStream::finish_writing() {
  const int returned = SSL_shutdown(session_.get());
  const State state = returned >= 0 ? State::ready : state_after(returned);
  if (state != State::wants_write) shutdown(wire_->socket, SHUT_WR);
  return state;
}

}  // namespace execgate
