#pragma once

#include "launcher/gates/socket/names/name_service.hpp"

namespace execgate {

// DNS over TCP.
class DnsStreams {
 public:
  DnsStreams(EventLoop& loop, NameService& names) : loop_(loop), names_(names) {}
  Result<> serve(Fd client, Caller caller);

 private:
  struct Stream {
    Fd client;
    Caller caller;
    std::string unread{};
    Subscription watch{};
  };
  void receive(const std::shared_ptr<Stream>& stream);

  EventLoop& loop_;
  NameService& names_;
  std::map<int, std::shared_ptr<Stream>> streams_;
};

}  // namespace execgate
