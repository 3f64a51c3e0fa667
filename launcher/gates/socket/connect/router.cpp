#include "launcher/gates/socket/connect/router.hpp"

#include "launcher/relay/credentials.hpp"

namespace execgate {
namespace {

// Runs on the relay's thread, so it holds only what never changes.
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

Result<Route> Router::route(const Endpoint& endpoint, const Target& target, Caller& caller) {
  const Destination destination = names_.destination_at(endpoint);
  const auto listeners = destination.name.empty() ? TRY(local_.listeners_at(endpoint)) : ListedSockets{};
  if (local_.are_own(listeners)) return Route{};
  caller = hosts_.caller_of(target);
  if (endpoint.port == dns_port) return Route{Route::Way::dns};
  if (!destination.name.empty()) {
    return Route{Route::Way::relayed,
                 destination,
                 hosts_.judge(destination, caller.standing()),
                 true,
                 true,
                 proxies_.proxy_for(destination)};
  }

  Route route = route_address(endpoint, caller.standing());
  // Waiting for a server of one's own to come up is no offence, and worth no question.
  const bool unlisted = route.ruling->by == Basis::fallback && route.ruling->decision != Decision::allow;
  if (unlisted && listeners.empty() && local_.has_address(endpoint.address)) {
    return Route{Route::Way::closed_port};
  }
  if (auto objection = local_.objection(endpoint, listeners)) route.ruling = std::move(objection);
  return route;
}

Route Router::route_address(const Endpoint& endpoint, const Standing& standing) {
  const Address& address = endpoint.address;
  const bool nearby = address.is_nearby();
  const auto listed = names_.book().listed_names(address);
  Route route;
  std::tie(route.destination, route.ruling) =
      hosts_.judge_address(endpoint, listed, standing, Transport::tcp);
  route.by_name = !route.destination.name.empty();
  if (!nearby && !route.by_name && route.ruling->decision == Decision::allow) {
    route.destination.name = listed.empty() ? names_.book().last_lookup(address) : listed.front();
  }
  const auto is_covered = [&](const std::string& host) { return credentials_.covers(host, endpoint.port); };
  if (!nearby && !local_.has_address(address)) route.proxy = proxies_.proxy_for(route.destination);
  if (route.by_name || route.proxy != nullptr || (!nearby && hosts_.rules().denies_names()) ||
      is_covered(address.text()) || std::ranges::any_of(listed, is_covered)) {
    route.way = Route::Way::relayed;
  }
  return route;
}

Result<std::optional<Ruling>> Router::sift(const Route& route, const Caller& caller,
                                           std::vector<Address>& addresses) {
  std::optional<Ruling> objection;
  for (Address address : std::exchange(addresses, {})) {
    address = address.as_destination();
    const Endpoint endpoint{address, route.destination.port};
    auto found = hosts_.rules().objection(route.destination, address, caller.standing());
    if (!found) found = local_.objection(endpoint, TRY(local_.listeners_at(endpoint)));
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
  constexpr size_t most_remembered = 4096;
  if (taken_by_proxy_.size() >= most_remembered) taken_by_proxy_.clear();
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
    loop_.post([=, this] { hosts_.record(target, caller, {.by = Basis::rule, .reason = cause}); });
    return fmt::format("denied: {}: {}", target, cause);
  };
  return job;
}

}  // namespace execgate
