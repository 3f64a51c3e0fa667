#include "launcher/relay/program/interception.hpp"

#include <sys/socket.h>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "launcher/relay/program/request_gate.hpp"
#include "launcher/relay/program/socket_options.hpp"

namespace execgate::relay {
namespace {

using TlsState = TlsStream::State;

// After this many records, other connections get their turn.
constexpr int rounds_a_turn = 32;

struct Side {
  Descriptor socket;
  TlsStream tls;
  bool handshake_done = false;
  bool readable = true, writable = true;
  bool drained = false;  // another read is in vain until the socket wakes us
  bool awaited[2] = {};  // by Descriptor::wait_type
};

class Interception : public std::enable_shared_from_this<Interception> {
 public:
  Interception(Shared& shared, InterceptedConnection& connection, Side client, Side server)
      : shared_(shared),
        client_(std::move(client)),
        server_(std::move(server)),
        host_(connection.host),
        gate_(shared, connection),
        conversation_(gate_.conversation()),
        timer_(*shared.context) {}

  ~Interception() {
    if (!closed_) explain_failure();
  }

  void start();

 private:
  void explain_failure();
  void leave_host_alone();
  void take_turn();
  bool has_more_to_send();
  // Each returns whether it got anywhere.
  bool step();
  bool shake_hands();
  bool carry_requests();
  bool carry_replies();
  bool wind_up();

  bool must_wait(Side& side, TlsState state);
  void watch_waiting_client(uint64_t question);
  Result<> replace_server(Result<Fd> socket);
  void close();

  Shared& shared_;
  Side client_, server_;
  Destination host_;
  RequestGate gate_;
  Conversation& conversation_;
  asio::steady_timer timer_;
  Sending sending_{shared_};
  bool closed_ = false, timer_runs_ = false;
  bool server_left_ = false;  // while a request was held, so that nothing is lost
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
void Interception::explain_failure() {
  const Inspection& inspection = gate_.inspection();
  if (!inspection.has_secret && !inspection.is_required()) return leave_host_alone();
  static bool reported = false;
  if (reported || client_.handshake_done) return;
  if (!client_.tls.peer_rejected_certificate()) client_.tls.handshake();
  reported = client_.tls.peer_rejected_certificate();
  if (!reported) return;
  Supervisor::tell(
      Notice{fmt::format("a program refused this run's certificate for {}, a host with a credential or "
                         "request rules; it must trust the file in $SSL_CERT_FILE",
                         host_.text())});
}

// A report is not worth a client's failure. Many that refuse a certificate do so without an alert.
void Interception::leave_host_alone() {
  constexpr size_t max_remembered = 4096;
  if (client_.tls.is_plain() || gate_.has_had_request()) return;
  if (shared_.left_alone.size() == max_remembered) shared_.left_alone.clear();
  if (!shared_.left_alone.insert(host_.text()).second) return;
  Supervisor::tell(Unseen{gate_.job().number(), host_, "its TLS could not be inspected"});
  Supervisor::tell(
      Notice{fmt::format("a report-only rule could not look inside TLS at {}, and leaves it alone "
                         "for the rest of this run; try again",
                         host_.text())});
}

// A request must not outlive its client. One that has only ended its half is given time for a quick verdict.
void Interception::watch_waiting_client(uint64_t question) {
  if (closed_ || question == 0 || std::exchange(timer_runs_, true)) return;
  timer_.expires_after(std::chrono::milliseconds(250));
  timer_.async_wait([weak = weak_from_this(), question](boost::system::error_code) {
    const auto self = weak.lock();
    if (!self) return;
    self->timer_runs_ = false;
    const uint64_t open = self->gate_.open_question();
    if (open == question && peer_has_closed(self->client_.socket.native_handle())) return self->close();
    self->watch_waiting_client(open);
  });
}

Result<> Interception::replace_server(Result<Fd> socket) {
  Fd upstream = TRY(std::move(socket));
  reset_at_close(upstream.get(), false);
  TlsStream tls = client_.tls.is_plain() ? TlsStream(nullptr, upstream.get(), "")
                                         : TRY(shared_.authority->connect(host_, upstream.get()));
  server_ = Side{shared_.watch(std::move(upstream)), std::move(tls)};
  return {};
}

void Interception::close() {
  if (std::exchange(closed_, true)) return;
  sending_.set(false);
  gate_.withdraw();
  explain_failure();
  boost::system::error_code ignored;
  std::ignore = client_.socket.close(ignored);
  std::ignore = server_.socket.close(ignored);
}

void Interception::start() {
  gate_.job().on_cancel([weak = weak_from_this()] {
    const auto self = weak.lock();
    reset_at_close(self->client_.socket.native_handle(), true);
    self->close();
  });
  // While we wait for the host, a client that has left shows only as a reset or a failed keep-alive.
  client_.socket.async_wait(Descriptor::wait_error,
                            [weak = weak_from_this()](boost::system::error_code error) {
                              const auto self = weak.lock();
                              if (!error && self && has_failed(self->client_.socket.native_handle()))
                                self->close();
                            });
  take_turn();
}

void Interception::take_turn() try {
  for (int round = 0; round < rounds_a_turn; ++round) {
    if (closed_ || !step()) return sending_.set(has_more_to_send());
  }
  sending_.set(true);
  asio::post(client_.socket.get_executor(), [self = shared_from_this()] { self->take_turn(); });
} catch (const std::exception&) {
  close();
  throw;
}

bool Interception::has_more_to_send() {
  if (closed_ || conversation_.state() != Conversation::State::open) return false;
  return !conversation_.to_server.empty() || conversation_.held_request() != nullptr ||
         (client_.readable && conversation_.wants_client_bytes());
}

bool Interception::step() {
  if (!client_.handshake_done || !server_.handshake_done) return shake_hands();
  if (conversation_.state() != Conversation::State::open && conversation_.to_client.empty()) return wind_up();
  if (gate_.has_work()) {
    gate_.judge([self = shared_from_this()] { self->take_turn(); });
    watch_waiting_client(gate_.open_question());
    return true;
  }
  if (server_left_ && !conversation_.to_server.empty()) {
    if (gate_.open_question() != 0) return false;
    gate_.redial([self = shared_from_this()](Result<Fd> socket) {
      self->server_left_ = false;
      if (const auto replaced = self->replace_server(std::move(socket)); !replaced)
        self->conversation_.server_ended(replaced.error().message);
      self->take_turn();
    });
    return false;
  }
  const bool carried = carry_requests();
  return (!closed_ && carry_replies()) || carried;
}

bool Interception::shake_hands() {
  if (!server_.handshake_done) {
    const TlsState state = server_.tls.handshake();
    server_.handshake_done = !must_wait(server_, state);
    if (server_.handshake_done && state != TlsState::ready) {
      server_.readable = server_.writable = false;
      conversation_.server_refused(
          fmt::format("its TLS could not be verified: {} (execgate trusts the $SSL_CERT_FILE that it was "
                      "started with, or else the system's bundle)",
                      server_.tls.failure()));
    }
  }
  if (!client_.handshake_done) {
    const TlsState state = client_.tls.handshake();
    client_.handshake_done = state == TlsState::ready;
    if (!client_.handshake_done && !must_wait(client_, state)) close();
  }
  return client_.handshake_done && server_.handshake_done;
}

bool Interception::carry_requests() {
  if (!conversation_.to_server.empty()) {
    const TlsState state = server_.writable ? server_.tls.write(conversation_.to_server) : TlsState::failed;
    if (must_wait(server_, state)) return false;
    // A server may stop reading and still answer, as it does when a body is too large.
    server_.writable = state == TlsState::ready;
    shared_.made_progress |= server_.writable;
    conversation_.to_server.clear();
    return true;
  }
  if (!client_.readable) {
    if (server_.writable) server_.writable = must_wait(server_, server_.tls.finish_writing());
    if (!conversation_.awaits_reply() && conversation_.to_client.empty()) close();
    return false;
  }
  if (conversation_.state() != Conversation::State::open || !conversation_.wants_client_bytes()) return false;
  if (client_.drained) return false;
  const TlsState state = client_.tls.read(conversation_.from_client);
  client_.drained = must_wait(client_, state);
  if (client_.drained) return false;
  if (state == TlsState::failed) close();
  client_.readable = state == TlsState::ready;
  if (!client_.readable) conversation_.client_ended();
  conversation_.advance();
  return true;
}

bool Interception::carry_replies() {
  if (!conversation_.to_client.empty()) {
    const TlsState state = client_.tls.write(conversation_.to_client);
    if (must_wait(client_, state)) return false;
    if (state != TlsState::ready) close();
    return true;
  }
  if (!server_.readable || server_.drained) return false;
  const TlsState state = server_.tls.read(conversation_.from_server);
  server_.drained = must_wait(server_, state);
  if (server_.drained) return false;
  // Servers close an idle connection sooner than a person answers, some with a last word.
  server_left_ = conversation_.held_request() != nullptr && !conversation_.awaits_reply();
  server_.readable = state == TlsState::ready && !server_left_;
  if (server_left_) {
    conversation_.from_server.clear();
  } else if (server_.readable) {
    conversation_.advance();
  } else {
    conversation_.server_ended(state == TlsState::closed ? "" : server_.tls.failure());
  }
  return true;
}

bool Interception::wind_up() {
  gate_.withdraw();
  boost::system::error_code ignored;
  std::ignore = server_.socket.close(ignored);
  const int client = client_.socket.native_handle();
  if (client_.writable) {
    if (conversation_.state() == Conversation::State::cut_off) {
      // In plain HTTP, only a reset shows that a body without a length is not whole.
      if (client_.tls.is_plain()) {
        reset_at_close(client, true);
        close();
        return false;
      }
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

Result<> begin_interception(Shared& shared, InterceptedConnection& connection) {
  const int client = connection.client.get(), upstream = connection.upstream.get();
  if (connection.is_tls && !shared.authority)
    return fail("its request rules came after the start, so TLS needs a restart");
  std::string& read = connection.client_bytes;
  TlsStream inner = connection.is_tls
                        ? TRY(shared.authority->accept(connection.host, client, std::move(read)))
                        : TlsStream(nullptr, client, std::move(read));
  TlsStream outer = connection.is_tls ? TRY(shared.authority->connect(connection.host, upstream))
                                      : TlsStream(nullptr, upstream, "");
  // TLS and HTTP show by themselves what is cut off.
  for (const int socket : {client, upstream}) reset_at_close(socket, false);
  std::make_shared<Interception>(shared, connection,
                                 Side{shared.watch(std::move(connection.client)), std::move(inner)},
                                 Side{shared.watch(std::move(connection.upstream)), std::move(outer)})
      ->start();
  return {};
}

}  // namespace

void intercept(Shared& shared, InterceptedConnection connection) {
  if (const auto begun = begin_interception(shared, connection); !begun) {
    Supervisor::tell(
        Notice{fmt::format("closed a connection to {}: {}", connection.host.text(), begun.error().message)});
  }
}

}  // namespace execgate::relay
