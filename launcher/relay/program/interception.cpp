#include "launcher/relay/program/interception.hpp"

#include <sys/socket.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>

#include "engine/http/conversation.hpp"
#include "launcher/base/io.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

namespace asio = boost::asio;
using Descriptor = asio::posix::basic_stream_descriptor<asio::io_context::executor_type>;
using TlsState = TlsStream::State;

// After this many records, other connections get their turn.
constexpr int rounds_a_turn = 32;

struct Side {
  Descriptor socket;
  TlsStream tls;
  bool shaken = false;
  bool readable = true, writable = true;
  bool drained = false;  // another read is in vain until the socket wakes us
  bool awaited[2] = {};  // by Descriptor::wait_type
};

class Interception : public std::enable_shared_from_this<Interception> {
 public:
  Interception(Side client, Side server, const Destination& host, std::span<const Credential> credentials)
      : client_(std::move(client)),
        server_(std::move(server)),
        host_(host.text()),
        talk_(host, credentials) {}

  ~Interception() {
    if (!closed_) explain_refused_certificate();
  }

  void start();

 private:
  void explain_refused_certificate();
  void take_turn();
  // Each returns whether it got anywhere.
  bool step();
  bool shake_hands();
  bool carry_requests();
  bool carry_replies();
  bool wind_up();

  bool must_wait(Side& side, TlsState state);
  void close();

  Side client_, server_;
  std::string host_;
  Conversation talk_;
  bool closed_ = false;
};

// Waits for the socket, if that is what `state` asks for.
bool Interception::must_wait(Side& side, TlsState state) {
  if (state != TlsState::wants_read && state != TlsState::wants_write) return false;
  const auto event = state == TlsState::wants_read ? Descriptor::wait_read : Descriptor::wait_write;
  if (!std::exchange(side.awaited[event], true)) {
    side.socket.async_wait(event, [self = shared_from_this(), &side, event](boost::system::error_code) {
      side.awaited[event] = side.drained = false;
      self->take_turn();
    });
  }
  return true;
}

// A client's alert may still be unread when it resets the connection, or when the run ends with it.
void Interception::explain_refused_certificate() {
  static bool reported = false;
  if (reported || client_.shaken) return;
  if (!client_.tls.peer_rejected_certificate()) client_.tls.handshake();
  reported = client_.tls.peer_rejected_certificate();
  if (!reported) return;
  report(
      fmt::format("a program refused this run's certificate for {}, a host with a credential; it must "
                  "trust the file in $SSL_CERT_FILE",
                  host_));
}

void Interception::close() {
  if (std::exchange(closed_, true)) return;
  explain_refused_certificate();
  boost::system::error_code ignored;
  std::ignore = client_.socket.close(ignored);
  std::ignore = server_.socket.close(ignored);
}

void Interception::start() {
  // While we wait for the host, a client that has left shows only as a reset or a failed keep-alive.
  client_.socket.async_wait(
      Descriptor::wait_error, [weak = weak_from_this()](boost::system::error_code error) {
        const auto self = weak.lock();
        if (!error && self && take_socket_error(self->client_.socket.native_handle()) != 0) self->close();
      });
  take_turn();
}

void Interception::take_turn() {
  for (int round = 0; round < rounds_a_turn; ++round) {
    if (closed_ || !step()) return;
  }
  asio::post(client_.socket.get_executor(), [self = shared_from_this()] { self->take_turn(); });
}

bool Interception::step() {
  if (!client_.shaken || !server_.shaken) return shake_hands();
  if (talk_.state() != Conversation::State::open && talk_.to_client.empty()) return wind_up();
  const bool carried = carry_requests();
  return (!closed_ && carry_replies()) || carried;
}

bool Interception::shake_hands() {
  if (!server_.shaken) {
    const TlsState state = server_.tls.handshake();
    server_.shaken = !must_wait(server_, state);
    if (server_.shaken && state != TlsState::ready) {
      server_.readable = server_.writable = false;
      talk_.server_refused(
          fmt::format("its TLS could not be verified: {} (execgate trusts the $SSL_CERT_FILE that it was "
                      "started with, or else the system's bundle)",
                      server_.tls.failure()));
    }
  }
  if (!client_.shaken) {
    const TlsState state = client_.tls.handshake();
    client_.shaken = state == TlsState::ready;
    if (!client_.shaken && !must_wait(client_, state)) close();
  }
  return client_.shaken && server_.shaken;
}

bool Interception::carry_requests() {
  if (!talk_.to_server.empty()) {
    const TlsState state = server_.writable ? server_.tls.write(talk_.to_server) : TlsState::failed;
    if (must_wait(server_, state)) return false;
    // A server may stop reading and still answer, as it does when a body is too large.
    server_.writable = state == TlsState::ready;
    talk_.to_server.clear();
    return true;
  }
  if (!client_.readable) {
    if (server_.writable) server_.writable = must_wait(server_, server_.tls.finish_writing());
    if (!talk_.awaits_reply() && talk_.to_client.empty()) close();
    return false;
  }
  if (talk_.state() != Conversation::State::open || !talk_.wants_client_bytes()) return false;
  if (client_.drained) return false;
  const TlsState state = client_.tls.read(talk_.from_client);
  client_.drained = must_wait(client_, state);
  if (client_.drained) return false;
  if (state == TlsState::failed) close();
  client_.readable = state == TlsState::ready;
  talk_.advance();
  return true;
}

bool Interception::carry_replies() {
  if (!talk_.to_client.empty()) {
    const TlsState state = client_.tls.write(talk_.to_client);
    if (must_wait(client_, state)) return false;
    if (state != TlsState::ready) close();
    return true;
  }
  if (!server_.readable || server_.drained) return false;
  const TlsState state = server_.tls.read(talk_.from_server);
  server_.drained = must_wait(server_, state);
  if (server_.drained) return false;
  server_.readable = state == TlsState::ready;
  if (server_.readable) {
    talk_.advance();
  } else {
    talk_.server_ended(state == TlsState::closed ? "" : server_.tls.failure());
  }
  return true;
}

bool Interception::wind_up() {
  boost::system::error_code ignored;
  std::ignore = server_.socket.close(ignored);
  const int client = client_.socket.native_handle();
  if (client_.writable) {
    if (talk_.state() == Conversation::State::cut_off) {
      shutdown(client, SHUT_WR);
    } else if (must_wait(client_, client_.tls.finish_writing())) {
      return false;
    }
    client_.writable = false;
  }
  // Closing with bytes unread would reset the connection, and the client could lose its reply.
  char unread[16384];
  const ssize_t size = recv(client, unread, sizeof unread, MSG_DONTWAIT);
  if (size > 0) return true;
  if (size < 0 && errno == EAGAIN) return !must_wait(client_, TlsState::wants_read);
  close();
  return false;
}

Result<Side> make_side(asio::io_context& context, Fd socket, TlsStream tls) {
  Side side{Descriptor(context), std::move(tls)};
  boost::system::error_code code;
  if (side.socket.assign(socket.get(), code)) return fail("cannot watch a socket: {}", code.message());
  socket.release();
  return side;
}

}  // namespace

Result<> intercept(asio::io_context& context, InterceptedConnection connection, const Destination& host,
                   Authority& authority, std::span<const Credential> credentials) {
  TlsStream inner = TRY(authority.accept(host, connection.client.get(), std::move(connection.client_bytes)));
  TlsStream outer = TRY(authority.connect(host, connection.upstream.get()));
  Side client = TRY(make_side(context, std::move(connection.client), std::move(inner)));
  Side server = TRY(make_side(context, std::move(connection.upstream), std::move(outer)));
  std::make_shared<Interception>(std::move(client), std::move(server), host, credentials)->start();
  return {};
}

}  // namespace execgate
