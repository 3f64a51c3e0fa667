#pragma once

#include <map>

#include "engine/hosts/resolver_settings.hpp"
#include "launcher/relay/relay_process.hpp"

namespace execgate {

// Asks the host's DNS servers through the relay, and keeps their answers. Callbacks may run at once.
class Resolver {
 public:
  using OnLookup = std::function<void(const Lookup&)>;
  using OnReply = std::function<void(std::string_view)>;  // empty where no server answered

  // Reads the host's settings now, before the sandbox could change them.
  explicit Resolver(RelayProcess& relay);

  // A and AAAA, for exactly this name.
  void look_up(const std::string& name, OnLookup on_lookup);
  void query(const std::string& name, DnsType type, OnReply on_reply);
  const SearchList& search_list() const { return settings_.search; }

  void take(const relay::DnsReply& reply);
  // The relay has died.
  void fail_all();
  // Drops the callbacks that still wait.
  void abandon_all() {
    pending_.clear();
    entries_.clear();
  }

 private:
  using OnDnsReply = std::function<void(const relay::DnsReply&)>;
  struct Entry {
    Lookup lookup;
    std::vector<Address> last_known;
    EventLoop::Clock::time_point expires;
    std::vector<OnLookup> waiting;
    int replies_missing = 0;
  };
  void send_query(const std::string& name, DnsType type, OnDnsReply on_reply);
  void follow_servers();
  void take_part(const std::string& name, const Lookup& part);

  RelayProcess& relay_;
  ResolverSettings settings_;
  bool relay_knows_servers_ = false;
  bool has_reported_ = false;
  std::map<std::string, Entry> entries_;
  std::map<uint64_t, OnDnsReply> pending_;
};

}  // namespace execgate
