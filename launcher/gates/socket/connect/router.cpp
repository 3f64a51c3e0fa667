#include "launcher/gates/socket/connect/router.hpp"

namespace execgate {
namespace {

struct NamedHostCheck {
  const HostJudge& rules;
  Destination destination;
  LineagePtr lineage;
  std::vector<Address> addresses;
  bool needs_name;
  SearchList search;

  Result<> operator()(std::string_view text) const {
    auto named = Destination::parse(text.empty() ? destination.text() : text);
    if (!named) return fail("It asked for {}, which is no host name.", shell_quoted(text.substr(0, 100)));
    const bool same = named->name.empty()
                          ? std::ranges::count(addresses, named->address) > 0
                          : std::ranges::count(search.meanings(named->name), destination.name) > 0;

    if (named->port == 0) named->port = destination.port;
    const bool allowed = needs_name && !same
                             ? rules.judge(*named, lineage->standing).decision == Decision::allow
                             : !rules.denial(*named);
    if (allowed) return {};
    return fail("It asked for another host, {}, which is not allowed.", named->text());
  }
};

}  // namespace

Result<EndpointFacts> Router::facts_of(const Endpoint& endpoint) {
  EndpointFacts facts = local_.describe(endpoint, names_.book());
  if (!facts.placeholder_for.empty()) return facts;
  facts.listener = TRY(local_.who_listens_at(endpoint));
  const auto has_credential = [&](const std::string& name) {
    return relay_.covers({name, {}, endpoint.port});
  };
  facts.has_credential = relay_.covers(Destination::of(endpoint)) ||
                         std::ranges::any_of(facts.listed_names, has_credential) ||
                         (!endpoint.address.is_nearby() && relay_.must_see_names());
  return facts;
}

Result<Route> Router::route(const Endpoint& endpoint, const Caller& caller, bool from_own_network) {
  EndpointFacts facts = TRY(facts_of(endpoint));
  facts.from_own_network = from_own_network;
  return route_connection(hosts_, proxies_, facts, caller.standing());
}

Result<std::optional<Ruling>> Router::keep_allowed(const Route& route, const Caller& caller,
                                                   std::vector<Address>& addresses) {
  std::optional<Ruling> objection;
  for (Address address : std::exchange(addresses, {})) {
    address = address.as_destination();
    auto found = judge_resolved(hosts_, route.destination, TRY(facts_of({address, route.destination.port})),
                                caller.standing());
    if (!found) addresses.push_back(address);
    if (!objection) objection = std::move(found);
  }
  return addresses.empty() ? objection : std::nullopt;
}

Result<bool> Router::leads_inside(const Endpoint& endpoint) {
  return std::ranges::any_of(TRY(local_.listeners_at(endpoint)),
                             [this](const ListedSocket& listener) { return local_.are_own({listener}); });
}

void Router::note_proxy_took(const Destination& destination) {
  constexpr size_t max_remembered = 4096;
  if (taken_by_proxy_.size() >= max_remembered) taken_by_proxy_.clear();
  taken_by_proxy_.insert(destination.text());
}

RelayJob Router::relay_job(const Route& route, const Caller& caller, const std::vector<Address>& addresses) {
  const Destination& destination = route.destination;
  const auto is_allowed = [&](const Address& address) {
    return hosts_.rules().judge(Destination::of({address, destination.port}), caller.standing()).decision ==
           Decision::allow;
  };
  RelayJob job{.client = {}, .upstream = {}, .destination = destination};
  job.needs_name = route.by_name && (addresses.empty() || !std::ranges::all_of(addresses, is_allowed));
  NamedHostCheck check{hosts_.rules(), destination,    caller.lineage,
                       addresses,      job.needs_name, names_.search_list()};
  check.addresses.push_back(destination.address);
  job.check_host = std::move(check);
  job.on_refused = [this, caller, target = destination.text()](const std::string& cause) {
    hosts_.record(target, caller, {.by = Basis::rule, .reason = cause});
    return fmt::format("denied: {}: {}", target, cause);
  };
  return job;
}

}  // namespace execgate
