#include "launcher/gates/socket/names/name_service.hpp"

namespace execgate {
namespace {

constexpr uint32_t placeholder_seconds = 5;
constexpr size_t max_awaited_names = 4096;

}  // namespace

// /etc/hosts is read before the sandbox starts, which in a container may be able to change it.
NameService::NameService(HostArbiter& hosts, LocalHost& local, const ProxySettings& proxies,
                         RelayClient& relay)
    : hosts_(hosts), local_(local), proxies_(proxies), relay_(relay), book_(read_name_book()) {}

void NameService::answer(const DnsQuery& query, const Caller& caller, const OnReply& on_reply) {
  if (query.name.empty()) return on_reply(query.reply(DnsCode::refused));
  if (query.name == "localhost" || query.name.ends_with(".localhost")) {
    return on_reply(query.reply(std::array{Address::loopback(true), Address::loopback(false)}, 0));
  }
  // These records hold real addresses, and keys with which a client would hide the SNI.
  if (query.type == DnsType::https || query.type == DnsType::svcb) return on_reply(query.reply(DnsCode::ok));
  // A search domain must not carry a denied name upstream.
  if (const auto stem = search_list().stem_of(query.name);
      stem.find('.') != std::string::npos && is_denied(stem)) {
    return on_reply(query.reply(DnsCode::no_such_name));
  }
  if (query.type == DnsType::a || query.type == DnsType::aaaa) {
    return answer_with_addresses(query, caller, on_reply);
  }
  answer_other_type(query, caller, on_reply);
}

void NameService::answer_with_addresses(const DnsQuery& query, const Caller& caller,
                                        const OnReply& on_reply) {
  const bool allowed = hosts_.may_resolve(query.name, caller.standing());
  if (!allowed && client_should_search_on(query.name, caller.standing())) {
    return on_reply(query.reply(DnsCode::no_such_name));
  }
  // Behind a company proxy, the local servers often know no outside names.
  if (!allowed || proxies_.proxy_for({query.name}) != nullptr) {
    const auto search = search_list();
    const auto stem = search.stem_of(query.name);
    const bool is_search_step = allowed && stem.find('.') != std::string::npos && search.is_short(stem);
    if (!is_search_step) return on_reply(placeholder_reply(query, !local_.has_ipv4()));
  }
  resolve(query.name, [this, query, on_reply](const Lookup& lookup) { on_reply(reply_from(query, lookup)); });
}

// A placeholder would end the client's walk through its search list, so one that has a better name still to
// try is told that this one does not exist.
bool NameService::client_should_search_on(const std::string& name, const Standing& standing) {
  if (is_denied(name)) return false;
  const auto search = search_list();
  const auto stem = search.stem_of(name);
  if (!stem.empty() && hosts_.may_resolve(host_of_service(stem), standing)) return true;

  const auto& typed = stem.empty() ? name : stem;
  const bool has_dot = typed.find('.') != std::string::npos;
  for (const auto& other : search.expansions(typed)) {
    const auto ruling = hosts_.rules().judge({other}, standing);
    // Below a ** rule, any name at all would pass for a short one.
    if (ruling.decision == Decision::allow && !(has_dot && ruling.rule.starts_with("**"))) return true;
  }
  if (stem.empty() || !has_dot || !search.is_short(stem) || awaited_as_is_.contains(name)) return false;
  if (awaited_as_is_.size() >= max_awaited_names) awaited_as_is_.clear();
  awaited_as_is_.insert(stem);
  return true;
}

std::string NameService::reply_from(const DnsQuery& query, const Lookup& lookup) {
  if (lookup.addresses.empty()) return query.reply(lookup.code);
  const auto is_special = [](const Address& address) {
    // An outer run's placeholder would be taken for one of this run's.
    return address.is_nearby() || NameBook::could_be_placeholder(address);
  };
  if (!hosts_.rules().is_open_to(query.name) || relay_.covers({query.name}) ||
      proxies_.proxy_for({query.name, {}, 80}) != nullptr ||
      std::ranges::any_of(lookup.addresses, is_special)) {
    return placeholder_reply(query,
                             !local_.has_ipv4() || !std::ranges::all_of(lookup.addresses, &Address::is_v4));
  }
  for (const auto& address : lookup.addresses) book_.note_lookup(address, query.name);
  return query.reply(lookup.addresses, lookup.seconds);
}

// One address where it will do: a client tries each in turn, and would be refused for each.
std::string NameService::placeholder_reply(const DnsQuery& query, bool with_v6) {
  std::vector addresses{book_.placeholder(query.name)};
  if (with_v6) addresses.push_back(NameBook::as_v6(addresses.front()));
  return query.reply(addresses, placeholder_seconds);
}

void NameService::answer_other_type(const DnsQuery& query, const Caller& caller, const OnReply& on_reply) {
  if (query.type == DnsType::ptr) {
    const auto name = book_.name_behind(reverse_name_address(query.name).value_or(Address{}));
    if (!name.empty()) return on_reply(query.reply_with_name(name));
  }
  const Ruling ruling = hosts_.judge_query(query.name, caller.standing());
  if (ruling.decision == Decision::allow) {
    return relay_.resolver().query(
        query.name, query.type, [query, on_reply](std::string_view reply) { on_reply(query.adopt(reply)); });
  }
  if (query.type == DnsType::ptr || client_should_search_on(query.name, caller.standing())) {
    return on_reply(query.reply(DnsCode::no_such_name));
  }
  hosts_.record("dns:" + query.name, caller, ruling);
  on_reply(query.reply(DnsCode::refused));
}

void NameService::resolve(const std::string& name, Resolver::OnLookup on_lookup) {
  if (const auto listed = book_.listed_addresses(name); !listed.empty()) {
    return on_lookup({DnsCode::ok, {listed.begin(), listed.end()}, placeholder_seconds});
  }
  Words names = search_list().meanings(name);
  std::erase_if(names, [&](const std::string& other) {
    return other != name && (is_denied(other) || (hosts_.rules().requests().inspects({other}) &&
                                                  !hosts_.rules().requests().inspects({name})));
  });
  resolve_first_of(std::move(names), std::move(on_lookup));
}

void NameService::resolve_first_of(Words names, Resolver::OnLookup on_lookup) {
  const std::string name = std::move(names.front());
  names.erase(names.begin());
  relay_.resolver().look_up(
      name, [this, rest = std::move(names), on_lookup = std::move(on_lookup)](const Lookup& lookup) {
        if (!lookup.addresses.empty() || rest.empty()) return on_lookup(lookup);
        resolve_first_of(rest, on_lookup);
      });
}

}  // namespace execgate
