#pragma once

#include <list>

#include "launcher/gates/socket/network_core.hpp"
#include "launcher/gates/socket/private/own_network.hpp"

namespace execgate {

// Shows the sandbox's TCP listeners on the host, and has the relay carry what arrives there.
class PortPublisher {
 public:
  PortPublisher(NetworkCore& core, OwnNetwork& network) : core_(core), network_(network) {}

  // `listener` has just begun to listen. What goes wrong is said in a line, since it still serves the
  // sandbox.
  void publish(int listener, const Target& server);
  // Whether a connection to the endpoint would reach a listener of the sandbox.
  Result<bool> listens_at(const Endpoint& endpoint);

 private:
  struct HostListener {
    Fd socket;
    Fd mark;
    Endpoint inside;
    Subscription watch{};
  };
  struct Publication {
    Endpoint bound;           // inside
    std::set<ino_t> servers;  // several may share a port
    uint16_t host_port = 0;
    std::list<HostListener> listeners{};
  };

  Result<> listen_on_host(Publication& publication, const std::vector<Address>& addresses, uint16_t port);
  std::vector<Address> host_addresses_for(int listener, const Endpoint& bound, const Target& server);
  Result<> watch(HostListener& listener);
  void accept(HostListener& listener);
  Result<> carry_inside(Fd outside, const Endpoint& inside);
  void drop_closed(uint16_t port = 0);
  void schedule_sweep(EventLoop::Clock::duration delay);

  NetworkCore& core_;
  OwnNetwork& network_;
  std::multimap<uint16_t, Publication> ports_;
  Subscription next_sweep_;
};

}  // namespace execgate
