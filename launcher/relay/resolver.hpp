#pragma once

#include <map>

#include "engine/hosts/search_list.hpp"
#include "engine/wire/dns_message.hpp"
#include "launcher/base/event_loop.hpp"

namespace execgate {

// Asks the host's DNS servers, with c-ares. Callbacks may run at once, and never run after its end.
class Resolver {
 public:
  using OnLookup = std::function<void(const Lookup&)>;
  using OnReply = std::function<void(std::string_view)>;  // empty where no server answered

  explicit Resolver(EventLoop& loop);
  ~Resolver();

  // A and AAAA, for exactly this name.
  void look_up(const std::string& name, OnLookup on_lookup);
  void query(const std::string& name, DnsType type, OnReply on_reply);
  SearchList search_list();

 private:
  class Channel;
  struct Entry {
    Lookup lookup;
    std::vector<Address> last_known;
    EventLoop::Clock::time_point expires;
    std::vector<OnLookup> waiting;
    int replies_missing = 0;
  };
  Channel* channel();
  void take_reply(const std::string& name, DnsType type, std::string_view reply);

  EventLoop& loop_;
  std::string configuration_;
  std::map<std::string, Entry> entries_;
  std::unique_ptr<Channel> channel_;
};

}  // namespace execgate
