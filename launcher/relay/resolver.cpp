#include "launcher/relay/resolver.hpp"

#include <algorithm>
#include <climits>

#include "launcher/base/io.hpp"
#include "launcher/state/places.hpp"

namespace execgate {
namespace {

constexpr const char* resolver_configuration = "/etc/resolv.conf";
constexpr size_t max_cached = 1024;
constexpr size_t max_pending = 2048;
constexpr uint32_t max_caching = 60;
constexpr uint32_t stale_caching = 10;

ResolverSettings read_resolver_settings() {
  char host_name[HOST_NAME_MAX + 1] = "";
  ::gethostname(host_name, HOST_NAME_MAX);
  return ResolverSettings::parse(read_file(resolver_configuration, 1 << 20).value_or(""), own_environment(),
                                 host_name);
}

// A sandbox that could name the servers could send queries anywhere.
bool is_configuration_out_of_reach() {
  const auto folder = std::string(folder_of(real_path(resolver_configuration).value_or("/")));
  const auto is_changeable = [](const char* path) {
    struct stat status{};
    return stat(path, &status) != 0 || status.st_uid == geteuid() || access(path, W_OK) == 0;
  };
  return std::ranges::none_of(std::array{resolver_configuration, "/etc", folder.c_str()}, is_changeable);
}

}  // namespace

Resolver::Resolver(RelayProcess& relay) : relay_(relay), settings_(read_resolver_settings()) {}

// A laptop changes its DNS servers in the middle of a long run. All else stays as it was at the start.
void Resolver::follow_servers() {
  if (auto current = read_resolver_settings().servers;
      current != settings_.servers && is_configuration_out_of_reach()) {
    settings_.servers = std::move(current);
    relay_knows_servers_ = false;
  }
  if (relay_knows_servers_) return;
  const auto sent = relay_.send(relay::NameServers{settings_.servers});
  relay_knows_servers_ = sent.has_value();
  if (!sent && !std::exchange(has_reported_, true))
    report("no name can be looked up: " + sent.error().message);
}

void Resolver::send_query(const std::string& name, DnsType type, OnDnsReply on_reply) {
  // c-ares takes new servers only between queries.
  if (pending_.empty()) follow_servers();
  const uint64_t job = relay_.new_job();
  if (pending_.size() >= max_pending || !relay_knows_servers_ || !relay_.send(relay::Query{job, name, type}))
    return on_reply({});
  pending_[job] = std::move(on_reply);
}

void Resolver::take(const relay::DnsReply& reply) {
  if (const auto query = pending_.extract(reply.job)) query.mapped()(reply);
}

void Resolver::fail_all() {
  for (const auto& [job, on_reply] : std::exchange(pending_, {})) on_reply({});
}

void Resolver::query(const std::string& name, DnsType type, OnReply on_reply) {
  send_query(name, type,
             [on_reply = std::move(on_reply)](const relay::DnsReply& reply) { on_reply(reply.message); });
}

void Resolver::look_up(const std::string& name, OnLookup on_lookup) {
  if (entries_.size() >= max_cached) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.waiting.empty(); });
  }
  Entry& entry = entries_[name];
  if (const auto left = entry.expires - EventLoop::Clock::now(); left.count() > 0) {
    Lookup cached = entry.lookup;
    cached.seconds =
        std::min<uint32_t>(cached.seconds, std::chrono::ceil<std::chrono::seconds>(left).count());
    return on_lookup(cached);
  }
  if (entry.waiting.size() >= max_pending) return on_lookup({});
  entry.waiting.push_back(std::move(on_lookup));
  if (entry.waiting.size() > 1) return;
  entry.lookup = {DnsCode::no_such_name, {}, max_caching};
  entry.replies_missing = 2;
  for (const DnsType type : {DnsType::a, DnsType::aaaa}) {
    send_query(name, type, [this, name](const relay::DnsReply& reply) { take_part(name, reply.lookup); });
  }
}

void Resolver::take_part(const std::string& name, const Lookup& part) {
  Entry& entry = entries_.at(name);
  if (part.code != DnsCode::no_such_name && entry.lookup.code != DnsCode::server_failure)
    entry.lookup.code = part.code;
  entry.lookup.addresses.insert(entry.lookup.addresses.end(), part.addresses.begin(), part.addresses.end());
  entry.lookup.seconds = std::min(entry.lookup.seconds, part.seconds);
  if (--entry.replies_missing > 0) return;
  // A client that has its placeholder would, with a real address, not notice that the servers are down.
  if (entry.lookup.code == DnsCode::server_failure && entry.lookup.addresses.empty()) {
    entry.lookup.addresses = entry.last_known;
    entry.lookup.seconds = stale_caching;
  }
  entry.last_known = entry.lookup.addresses;
  if (!entry.lookup.addresses.empty()) {
    entry.lookup.code = DnsCode::ok;
    // Long enough for the connect that follows a query, even where the server allows no caching.
    entry.expires = EventLoop::Clock::now() +
                    std::max<EventLoop::Clock::duration>(std::chrono::seconds(entry.lookup.seconds),
                                                         std::chrono::milliseconds(250));
  }
  const Lookup lookup = entry.lookup;
  for (const auto& on_lookup : std::exchange(entry.waiting, {})) on_lookup(lookup);
}

}  // namespace execgate
