#include "engine/wire/dns_message.hpp"

#include <algorithm>

#include "engine/base/text.hpp"
#include "engine/wire/byte_reader.hpp"
#include "engine/wire/host_name.hpp"

namespace execgate {
namespace {

constexpr size_t header_size = 12;
constexpr unsigned internet_class = 1;
constexpr unsigned edns_type = 41;
constexpr unsigned is_reply = 0x8000, opcode_bits = 0x7800, truncated = 0x200, recursion_desired = 0x100,
                   recursion_available = 0x80;

std::string big_endian(size_t value, size_t size) {
  std::string bytes(size, '\0');
  for (size_t i = size; i-- > 0; value >>= 8U) bytes[i] = static_cast<char>(value);
  return bytes;
}

std::string reply_start(const DnsQuery& query, unsigned flags, size_t answers) {
  flags |= is_reply | recursion_available | (ByteReader(query.start).number(4) & recursion_desired);
  return query.start.substr(0, 2) + big_endian(flags, 2) + big_endian(1, 2) + big_endian(answers, 2) +
         big_endian(0, 4) + query.start.substr(header_size);
}

std::string answer_record(DnsType type, uint32_t seconds, std::string_view data) {
  constexpr unsigned pointer_to_question = 0xc000 | header_size;
  return big_endian(pointer_to_question, 2) + big_endian(static_cast<size_t>(type), 2) +
         big_endian(internet_class, 2) + big_endian(seconds, 4) + framed_for_tcp(data);
}

void skip_name(ByteReader& reader) {
  constexpr unsigned pointer_mark = 0xc0;
  unsigned size = reader.number(1);
  for (; size != 0 && size < pointer_mark; size = reader.number(1)) reader.take(size);
  if (size != 0) reader.take(1);
}

}  // namespace

std::optional<DnsQuery> DnsQuery::parse(std::string_view message) {
  constexpr size_t longest_label = 63;
  constexpr size_t longest_question = 255 + 4;
  ByteReader reader(message);
  reader.take(2);  // id
  if ((reader.number(2) & (is_reply | opcode_bits)) != 0 || reader.number(2) != 1) return std::nullopt;
  reader.take(6);  // the other counts

  std::string name;
  bool plain = true;
  for (auto label = reader.counted(1); !label.empty(); label = reader.counted(1)) {
    if (label.size() > longest_label) return std::nullopt;
    plain = plain && label.find('.') == std::string_view::npos;
    name.append(label).append(".");
  }
  DnsQuery query;
  query.type = static_cast<DnsType>(reader.number(2));
  if (reader.number(2) == internet_class && plain) query.name = canonical_name(name).value_or("");
  query.start = message.substr(0, message.size() - reader.rest().size());
  if (reader.overran() || query.start.size() > header_size + longest_question) return std::nullopt;
  if (reader.number(3) == edns_type) {
    query.longest_datagram = std::max<size_t>(query.longest_datagram, reader.number(2));
  }
  return query;
}

std::string DnsQuery::reply(DnsCode code) const {
  return reply_start(*this, static_cast<unsigned>(code), 0);
}

std::string DnsQuery::reply(std::span<const Address> addresses, uint32_t seconds) const {
  std::string records;
  size_t count = 0;
  for (const auto& address : addresses) {
    if (type != (address.is_v4() ? DnsType::a : DnsType::aaaa)) continue;
    const std::string data(address.bytes.end() - (address.is_v4() ? 4 : 16), address.bytes.end());
    records += answer_record(type, seconds, data);
    ++count;
  }
  return reply_start(*this, 0, count) + records;
}

std::string DnsQuery::reply_with_name(std::string_view host) const {
  std::string labels;
  for (const auto label : split(host, '.')) labels.append(big_endian(label.size(), 1)).append(label);
  return reply_start(*this, 0, 1) + answer_record(type, 0, labels + '\0');
}

std::string DnsQuery::adopt(std::string_view upstream_reply) const {
  if (upstream_reply.size() < start.size()) return reply(DnsCode::server_failure);
  return start.substr(0, 2)
      .append(upstream_reply.substr(2, header_size - 2))
      .append(start, header_size)
      .append(upstream_reply.substr(start.size()));
}

std::string DnsQuery::fit_datagram(std::string reply) const {
  return reply.size() <= longest_datagram ? std::move(reply) : reply_start(*this, truncated, 0);
}

Lookup read_lookup(std::string_view reply, DnsType type) {
  constexpr unsigned code_bits = 0xf;
  ByteReader reader(reply);
  Lookup lookup{static_cast<DnsCode>(reader.number(4) & code_bits), {}, UINT32_MAX};
  reader.take(2);  // the count of questions
  unsigned answers = reader.number(2);
  reader.take(4);  // the other counts
  skip_name(reader);
  reader.take(4);  // the question's type and class
  for (; answers > 0 && !reader.overran(); --answers) {
    skip_name(reader);
    const auto record_type = static_cast<DnsType>(reader.number(2));
    reader.take(2);  // class
    lookup.seconds = std::min(lookup.seconds, reader.number(4));
    const auto data = reader.counted(2);
    if (record_type != type || data.size() != (type == DnsType::a ? 4 : 16)) continue;
    Address address = Address::from_v4(0);
    std::ranges::copy(data, address.bytes.end() - data.size());
    lookup.addresses.push_back(address);
  }
  return reader.overran() ? Lookup{} : lookup;
}

std::optional<Address> reverse_name_address(std::string_view name) {
  constexpr std::string_view zone = ".in-addr.arpa";
  if (!name.ends_with(zone)) return std::nullopt;
  auto address = Address::parse(name.substr(0, name.size() - zone.size()));
  if (address) std::reverse(address->bytes.end() - 4, address->bytes.end());
  return address;
}

std::string framed_for_tcp(std::string_view message) {
  return big_endian(message.size(), 2).append(message);
}

}  // namespace execgate
