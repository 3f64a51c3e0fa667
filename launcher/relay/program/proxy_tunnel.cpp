#include "launcher/relay/program/proxy_tunnel.hpp"

#include <sys/socket.h>

#include "engine/wire/http_message.hpp"

namespace execgate::relay {
namespace {

struct Tunnel : std::enable_shared_from_this<Tunnel> {
  Tunnel(Descriptor proxy, const OpenTunnel& order)
      : socket(std::move(proxy)), job(order.job), target(order.destination.text()) {}

  Descriptor socket;
  uint64_t job;
  std::string target, reply;

  void conclude(std::string failure) const { Supervisor::tell(TunnelOpened{job, std::move(failure)}); }

  // A byte at a time, since what follows the reply is the host's.
  void receive() {
    constexpr size_t max_reply = 16 << 10;
    while (!reply.ends_with("\r\n\r\n")) {
      char byte = 0;
      const ssize_t size = recv(socket.native_handle(), &byte, 1, MSG_DONTWAIT);
      if (size < 0 && errno == EAGAIN) {
        return socket.async_wait(Descriptor::wait_read,
                                 [self = shared_from_this()](boost::system::error_code error) {
                                   if (!error) self->receive();
                                 });
      }
      if (size <= 0 || reply.size() > max_reply) return conclude("closed the connection");
      reply += byte;
    }
    const auto status = reply.substr(reply.find(' ') + 1, 3);
    if (status == "407") return conclude("answered 407. It needs a valid USER:PASSWORD@ in its URL.");
    if (reply.starts_with("HTTP/1.") && status.starts_with('2')) return conclude("");
    conclude(fmt::format("answered {}. To connect directly, add {} to NO_PROXY.", status, target));
  }
};

}  // namespace

std::weak_ptr<Descriptor> open_tunnel(Shared& shared, const OpenTunnel& order, Fd socket) {
  const auto tunnel = std::make_shared<Tunnel>(shared.watch(std::move(socket)), order);
  HttpHead head;
  head.method = "CONNECT";
  head.target = tunnel->target;
  head.version = 11;
  head.headers = {{"Host", tunnel->target}};
  if (const std::string& login = shared.proxy_logins.for_tunnels; !login.empty())
    head.headers.push_back({"Proxy-Authorization", login});
  const std::string request = head.text();
  if (send(tunnel->socket.native_handle(), request.data(), request.size(), MSG_NOSIGNAL) ==
      std::ssize(request)) {
    tunnel->receive();
  } else {
    tunnel->conclude("could not be written to");
  }
  return std::shared_ptr<Descriptor>(tunnel, &tunnel->socket);
}

}  // namespace execgate::relay
