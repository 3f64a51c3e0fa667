#pragma once

#include <boost/asio/steady_timer.hpp>

#include "launcher/relay/program/shared.hpp"

struct ares_channeldata;

namespace execgate::relay {

// Asks the host's DNS servers, with c-ares, and reports their replies.
class DnsClient {
 public:
  // Before the relay is confined: older c-ares takes its random numbers from /dev/urandom. Throws.
  explicit DnsClient(Shared& shared);
  ~DnsClient();

  void use(const NameServers& servers);
  void query(const Query& query);

 private:
  struct Socket;
  void watch(int fd, bool readable, bool writable);
  void wait(const std::shared_ptr<Socket>& socket, Descriptor::wait_type event);
  void process(int readable, int writable);
  void set_timer();

  Shared& shared_;
  std::map<int, std::shared_ptr<Socket>> sockets_;
  asio::steady_timer timer_;
  ares_channeldata* ares_ = nullptr;
};

}  // namespace execgate::relay
