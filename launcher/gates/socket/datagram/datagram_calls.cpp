#include "launcher/gates/socket/datagram/datagram_calls.hpp"

#include <poll.h>
#include <sys/epoll.h>

#include "launcher/base/io.hpp"
#include "launcher/gates/socket/datagram/datagram_options.hpp"
#include "launcher/gates/socket/datagram/message_layout.hpp"
#include "launcher/kernel/free_numbers.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

constexpr size_t longest_udp = 65507;
constexpr size_t longest_unix_datagram = 200 << 10;

// An IPv6 socket takes IPv4 addresses too.
int address_error(const DatagramSocket& socket, const SocketAddress& address) {
  if (address.endpoint()) return socket.family == AF_INET && address.family() != AF_INET ? EAFNOSUPPORT : 0;
  return address.family() == AF_INET || address.family() == AF_INET6 ? EINVAL : EAFNOSUPPORT;
}

bool would_wait(const SocketCall& call, const DatagramSocket& socket) {
  return (MessageLayout::flags_of(call) & MSG_DONTWAIT) == 0 && is_blocking(socket.fd.get());
}

}  // namespace

Result<> DatagramCalls::create(const SocketCall& call, int family, int flags) {
  DatagramPtr socket;
  {
    const auto acting = TRY(call.target().act_as());
    Fd real = TRY(open_socket(family, SOCK_DGRAM));
    auto [inner, outer] = TRY(open_socket_pair(SOCK_SEQPACKET | (flags & SOCK_NONBLOCK)));
    socket = std::make_shared<DatagramSocket>(family, std::move(inner), std::move(outer), std::move(real));
  }
  socket->outer_watch =
      TRY(loop_.watch(socket->outer.get(), EPOLLIN, [this, weak = std::weak_ptr(socket)](uint32_t) {
        const auto sender = weak.lock();
        send_written(sender);
        if (is_ready(sender->outer.get(), POLLRDHUP)) sender->outer_watch = {};
      }));
  TRY(held_.hold(socket, call.target().thread()));
  // A process with many sockets goes on from the last number, or each would cost a look at all the others.
  const bool is_crowded = last_number_ > first_trapped_number &&
                          !is_free_number(call.target(), first_trapped_number) &&
                          !is_free_number(call.target(), trapped_fd_bits);
  for (const int start : {is_crowded ? last_number_ : 0, first_trapped_number}) {
    if (start == 0) continue;
    const auto number = call.call->add_fd(socket->fd.get(), (flags & SOCK_CLOEXEC) != 0,
                                          TRY(free_trapped_number(call.target(), start)));
    if (!number) continue;
    last_number_ = *number;
    return call.succeed(*number);
  }
  // Under a low limit on open files. The filter traps enough at any number for the usual resolvers.
  call.call->succeed_with_fd(socket->fd.get(), (flags & SOCK_CLOEXEC) != 0);
  return {};
}

Result<> DatagramCalls::handle(const SocketCall& call, const DatagramPtr& socket) {
  socket->last_user = call.target().thread();
  send_written(socket);
  if (call.name.starts_with("send")) return send(call, socket);
  if (call.name.starts_with("recv")) return receive(call, socket);
  if (call.name == "bind") return bind(call, socket);
  if (call.name == "connect") return connect(call, socket);
  if (call.name == "getsockname" || call.name == "getpeername") return tell_name(call, *socket);
  if (call.name == "setsockopt") return set_datagram_option(call, *socket);
  if (call.name == "getsockopt") return get_datagram_option(call, *socket);
  if (call.name == "ioctl") return ask_about_interface(call, *socket);
  return call.finish(EOPNOTSUPP);
}

Result<> DatagramCalls::bind(const SocketCall& call, const DatagramPtr& socket) {
  const auto address = TRY(SocketAddress::read(call.target(), call.args[1], call.int_arg(2)));
  if (const auto endpoint = address.endpoint(); endpoint && endpoint->port != 0)
    held_.make_room(endpoint->port);
  const auto acting = TRY(call.target().act_as());
  if (::bind(socket->real.get(), address.get(), address.size) != 0) return call.finish(errno);
  post_.note_port(socket);
  return call.succeed();
}

// Connecting sends nothing, and resolvers do it only to sort addresses, so UDP is judged at each send.
Result<> DatagramCalls::connect(const SocketCall& call, const DatagramPtr& socket) {
  const auto address = TRY(SocketAddress::read(call.target(), call.args[1], call.int_arg(2)));
  if (address.family() == AF_UNSPEC) {
    socket->peer.reset();
    return call.succeed();
  }
  if (socket->family == AF_UNIX) {
    auto peer = TRY(unix_access_.admit(call.call, address, SOCK_DGRAM));
    if (!peer) return {};
    if (peer->own.empty()) {
      const auto acting = TRY(call.target().act_as());
      if (const int error = start_connect(socket->real.get(), peer->address)) return call.finish(error);
    }
    socket->unix_peer = std::make_shared<UnixPeer>(std::move(*peer));
    socket->peer = address;
  } else {
    if (const int error = address_error(*socket, address)) return call.finish(error);
    TRY(post_.ensure_port(socket));
    socket->peer = SocketAddress::of(*address.endpoint(), socket->family);
  }
  socket->owner = hosts_.caller_of(call.target());
  return call.succeed();
}

Result<> DatagramCalls::tell_name(const SocketCall& call, const DatagramSocket& socket) {
  SocketAddress address = SocketAddress::of_socket(socket.bound_fd());
  if (call.name == "getpeername") {
    if (!socket.peer) return call.finish(ENOTCONN);
    address = *socket.peer;
  } else if (socket.peer && socket.family != AF_UNIX) {
    address = SocketAddress::of(post_.source_towards(socket, *socket.peer->endpoint()), socket.family);
  }
  TRY(address.write(call.target(), call.args[1], call.args[2]));
  return call.succeed();
}

Result<> DatagramCalls::send(const SocketCall& call, const DatagramPtr& socket) {
  constexpr uint32_t longest_batch = 64;
  const bool batch = call.name == "sendmmsg";
  const uint32_t count = batch ? std::min(static_cast<uint32_t>(call.args[2]), longest_batch) : 1;
  for (uint32_t sent = 0; sent < count; ++sent) {
    const auto layout = TRY(MessageLayout::of(call, sent));
    const bool is_unix = socket->family == AF_UNIX;
    if (is_unix && layout.has_control()) return call.finish(EOPNOTSUPP);
    auto datagram = TRY(layout.read(call.target(), is_unix ? longest_unix_datagram : longest_udp));
    if (!call.call->is_waiting()) return {};
    const auto outcome = TRY(send_one(call, socket, datagram));
    if (!outcome) return {};
    if (outcome->error != 0 && sent > 0) return call.succeed(sent);
    if (outcome->error == EAGAIN && would_wait(call, *socket)) {
      return retries_.later(call.call, [=, this](const CallPtr&) { return send(call, socket); });
    }
    if (!outcome->refusal.empty()) call.call->refuse(outcome->refusal);
    if (outcome->error != 0) return outcome->refusal.empty() ? call.finish(outcome->error) : Result<>{};
    if (!batch) return call.succeed(std::ssize(datagram.bytes));
    TRY(layout.write_length(call.target(), datagram.bytes.size()));
  }
  return call.succeed(count);
}

Result<std::optional<SendOutcome>> DatagramCalls::send_one(const SocketCall& call, const DatagramPtr& socket,
                                                           Datagram& datagram) {
  const bool addressed = datagram.address.size != 0;
  if (!addressed && !socket->peer) return SendOutcome{socket->family == AF_UNIX ? ENOTCONN : EDESTADDRREQ};
  if (socket->family != AF_UNIX) {
    if (!addressed) datagram.address = *socket->peer;
    if (const int error = address_error(*socket, datagram.address)) return SendOutcome{error};
    return TRY(post_.send_udp(socket, datagram, hosts_.caller_of(call.target())));
  }
  const auto peer =
      addressed ? TRY(unix_access_.admit(call.call, datagram.address, SOCK_DGRAM)) : std::nullopt;
  if (addressed && !peer) return std::nullopt;
  const auto acting = TRY(call.target().act_as());
  return SendOutcome{post_.send_unix(*socket, addressed ? *peer : *socket->unix_peer, datagram.bytes)};
}

// A write() has returned by now, so one that is refused is lost, as a datagram may be.
void DatagramCalls::send_written(const DatagramPtr& socket) {
  constexpr int max_at_once = 512;
  for (int count = 0; count < max_at_once; ++count) {
    auto bytes = socket->take_written();
    if (!bytes) return;
    if (!socket->peer) continue;
    if (socket->family == AF_UNIX) {
      post_.send_unix(*socket, *socket->unix_peer, *bytes);
    } else {
      std::ignore = post_.send_udp(socket, {*socket->peer, std::move(*bytes)}, socket->owner);
    }
  }
}

Result<> DatagramCalls::receive(const SocketCall& call, const DatagramPtr& socket) {
  const int flags = MessageLayout::flags_of(call);
  const bool batch = call.name.starts_with("recvmmsg");
  if ((flags & MSG_ERRQUEUE) != 0) return call.finish(EAGAIN);
  if (batch && call.int_arg(2) == 0) return call.succeed();
  const auto layout = TRY(MessageLayout::of(call));
  if (!call.call->is_waiting()) return {};
  const auto datagram = socket->receive((flags & MSG_PEEK) != 0);
  if (!datagram) {
    if (!would_wait(call, *socket)) return call.finish(EAGAIN);
    await_datagram(call, socket);
    return {};
  }
  const size_t copied = TRY(layout.write(call.target(), *datagram));
  const size_t length = (flags & MSG_TRUNC) != 0 ? datagram->bytes.size() : copied;
  TRY(layout.write_length(call.target(), length));
  return call.succeed(batch ? 1 : static_cast<int64_t>(length));
}

void DatagramCalls::await_datagram(const SocketCall& call, const DatagramPtr& socket) {
  const Call* key = call.call.get();
  Receiver& receiver = receivers_.insert_or_assign(key, Receiver{call, socket}).first->second;
  call.call->park(Call::Interruption::any_signal, [this, key] { receivers_.erase(key); });
  if (const auto timeout = timeout_of(socket->fd.get(), SO_RCVTIMEO)) {
    receiver.deadline =
        loop_.after(*timeout, [this, key] { receivers_.extract(key).mapped().call.call->fail(EAGAIN); });
  }
  socket->on_delivery = [this, weak = std::weak_ptr(socket)] { wake_receivers(weak.lock()); };
}

void DatagramCalls::wake_receivers(const DatagramPtr& socket) {
  std::vector<SocketCall> woken;
  std::erase_if(receivers_, [&](const auto& entry) {
    if (entry.second.socket.lock() == socket) woken.push_back(entry.second.call);
    return !woken.empty() && woken.back().call.get() == entry.first;
  });
  for (const auto& call : woken)
    Listener::handle(call.call, [&](const CallPtr&) { return receive(call, socket); });
}

}  // namespace execgate
