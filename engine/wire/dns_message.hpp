#pragma once

#include <span>
#include <vector>

#include "engine/wire/address.hpp"

namespace execgate {

enum class DnsType : uint16_t { a = 1, ptr = 12, aaaa = 28, svcb = 64, https = 65 };
enum class DnsCode : uint8_t { ok = 0, server_failure = 2, no_such_name = 3, refused = 5 };

// A client's question. Only `name` and `type` ever go upstream, so the rest of a message can carry nothing
// out.
struct DnsQuery {
  std::string name;  // canonical; empty where the client's is no host name or its class is not IN
  DnsType type = DnsType::a;
  size_t longest_datagram = 512;
  std::string start;  // the header and the question, as sent

  // Nothing for a message that is not a standard query with one question.
  static std::optional<DnsQuery> parse(std::string_view message);

  std::string reply(DnsCode code) const;
  // With those of the addresses that are of the type asked for.
  std::string reply(std::span<const Address> addresses, uint32_t seconds) const;
  std::string reply_with_name(std::string_view host) const;
  // An upstream server's reply to the same name and type, as a reply to this query.
  std::string adopt(std::string_view upstream_reply) const;
  // The reply itself, or one that tells the client to ask again over TCP.
  std::string fit_datagram(std::string reply) const;
};

struct Lookup {
  DnsCode code = DnsCode::server_failure;
  std::vector<Address> addresses{};
  uint32_t seconds = 0;  // for which it may be kept
};

// The addresses of one type in a server's reply.
Lookup read_lookup(std::string_view reply, DnsType type);
// The IPv4 address that a name in in-addr.arpa stands for.
std::optional<Address> reverse_name_address(std::string_view name);
// With the two bytes of length that precede a message over TCP.
std::string framed_for_tcp(std::string_view message);

}  // namespace execgate
