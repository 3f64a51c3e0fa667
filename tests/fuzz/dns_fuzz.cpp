#include <cstdlib>

#include "engine/hosts/host_rule.hpp"
#include "engine/wire/dns_message.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace execgate;
  const std::string_view message(reinterpret_cast<const char*>(data), size);
  for (const DnsType type : {DnsType::a, DnsType::aaaa}) read_lookup(message, type);
  const auto query = DnsQuery::parse(message);
  if (!query) return 0;
  if (!query->name.empty() && canonical_name(query->name) != query->name) std::abort();
  reverse_name_address(query->name);
  for (const auto& reply : {query->reply(std::array{Address::loopback(true), Address::loopback(false)}, 1),
                            query->reply_with_name("a.test"), query->adopt(message)}) {
    const auto datagram = query->fit_datagram(reply);
    if (datagram.size() > query->longest_datagram || !datagram.starts_with(message.substr(0, 2)))
      std::abort();
  }
  return 0;
}
