#pragma once

#include "launcher/gates/socket/datagram/datagram_socket.hpp"
#include "launcher/gates/socket/names/name_service.hpp"

namespace execgate {

// Takes each datagram where it may go: to the DNS service, to another socket of the sandbox, or out.
class DatagramPost {
 public:
  struct Outcome {
    int error = 0;
    std::string refusal{};  // for a process's first refusal of each destination
  };

  DatagramPost(EventLoop& loop, HostArbiter& hosts, LocalHost& local, NameService& names, HeldSockets& held)
      : loop_(loop), hosts_(hosts), local_(local), names_(names), held_(held) {}

  // Gives a UDP socket its port, if it has none.
  Result<> ensure_port(const DatagramPtr& socket);
  void note_port(const DatagramPtr& socket);
  // What getsockname() says of a UDP socket that sends to `peer`.
  Endpoint source_towards(const DatagramSocket& socket, const Endpoint& peer);

  Result<Outcome> send_udp(const DatagramPtr& socket, const Datagram& datagram, const Caller& caller);
  // Judges and records a destination outside the sandbox.
  Outcome admit_udp(const Endpoint& endpoint, const Caller& caller);
  // Returns 0 or an errno value.
  int send_unix(const DatagramSocket& socket, const UnixPeer& peer, std::string_view bytes);

 private:
  DatagramPtr own_socket_at(const Endpoint& endpoint);
  void answer_dns(const DatagramPtr& socket, const Datagram& datagram, const Caller& caller);
  Outcome conclude(const Destination& destination, const Caller& caller, const Ruling& ruling);
  void send_to_name(const DatagramPtr& socket, const Datagram& datagram, const Caller& caller);
  Result<> send_out(const DatagramPtr& socket, const Endpoint& endpoint, const Datagram& datagram);

  EventLoop& loop_;
  HostArbiter& hosts_;
  LocalHost& local_;
  NameService& names_;
  HeldSockets& held_;
  std::multimap<uint16_t, std::weak_ptr<DatagramSocket>> ports_;
  size_t prune_at_ = 256;
  std::set<std::tuple<std::string, Decision, pid_t>> recorded_;
};

}  // namespace execgate
