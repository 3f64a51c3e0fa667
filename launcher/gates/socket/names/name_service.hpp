#pragma once

#include "engine/hosts/name_book.hpp"
#include "engine/hosts/proxy_settings.hpp"
#include "launcher/gates/socket/host_arbiter.hpp"
#include "launcher/gates/socket/sockets/local_host.hpp"
#include "launcher/relay/relay_client.hpp"

namespace execgate {

// Answers the sandbox's DNS queries. A name that needs a check gets a placeholder address, so that its
// connect is judged by name; one that is not allowed gets its placeholder without any query upstream.
class NameService {
 public:
  using OnReply = std::function<void(std::string)>;

  NameService(HostArbiter& hosts, LocalHost& local, const ProxySettings& proxies, RelayClient& relay);

  void answer(const DnsQuery& query, const Caller& caller, const OnReply& on_reply);
  // The real addresses of a name that is allowed.
  void resolve(const std::string& name, Resolver::OnLookup on_lookup);

  SearchList search_list() { return relay_.resolver().search_list(); }
  NameBook& book() { return book_; }

 private:
  void answer_with_addresses(const DnsQuery& query, const Caller& caller, const OnReply& on_reply);
  void answer_other_type(const DnsQuery& query, const Caller& caller, const OnReply& on_reply);
  std::string reply_from(const DnsQuery& query, const Lookup& lookup);
  std::string placeholder_reply(const DnsQuery& query, bool with_v6);
  bool client_should_search_on(const std::string& name, const Standing& standing);
  bool is_denied(const std::string& name) const {
    return hosts_.rules().denial({name}) || hosts_.rules().denial({host_of_service(name)});
  }
  void resolve_first_of(Words names, Resolver::OnLookup on_lookup);

  HostArbiter& hosts_;
  LocalHost& local_;
  const ProxySettings& proxies_;
  RelayClient& relay_;
  NameBook book_;
  std::set<std::string> awaited_as_is_;
};

}  // namespace execgate
