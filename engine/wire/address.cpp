#include "engine/wire/address.hpp"

#include <arpa/inet.h>

#include <algorithm>

namespace execgate {
namespace {

constexpr unsigned mapped_bits = 96;

}  // namespace

std::optional<Address> Address::parse(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;
  const std::string terminated(text);
  if (in_addr v4{}; inet_pton(AF_INET, terminated.c_str(), &v4) == 1) return from_v4(ntohl(v4.s_addr));
  if (Address v6; inet_pton(AF_INET6, terminated.c_str(), v6.bytes.data()) == 1) return v6;
  return std::nullopt;
}

Address Address::from_v4(uint32_t number) {
  const auto byte = [number](unsigned shift) { return static_cast<uint8_t>(number >> shift); };
  return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, byte(24), byte(16), byte(8), byte(0)}};
}

Address Address::loopback(bool v4) {
  return v4 ? from_v4(INADDR_LOOPBACK) : Address{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};
}

bool Address::is_v4() const {
  return is_within(from_v4(0), mapped_bits);
}

uint32_t Address::v4() const {
  uint32_t number = 0;
  for (size_t i = 12; i < bytes.size(); ++i) number = number << 8U | bytes[i];
  return number;
}

std::string Address::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  return inet_ntop(is_v4() ? AF_INET : AF_INET6, &bytes[is_v4() ? 12 : 0], buffer.data(), buffer.size());
}

bool Address::is_within(const Address& network, unsigned prefix_bits) const {
  const unsigned whole = prefix_bits / 8;
  const unsigned rest = prefix_bits % 8;
  return std::equal(bytes.begin(), bytes.begin() + whole, network.bytes.begin()) &&
         (rest == 0 || (bytes.at(whole) ^ network.bytes.at(whole)) >> (8 - rest) == 0);
}

bool Address::is_unspecified() const {
  return *this == Address{} || *this == from_v4(0);
}

bool Address::is_loopback() const {
  return is_unspecified() || *this == loopback(false) || is_within(loopback(true), mapped_bits + 8);
}

bool Address::is_link_local() const {
  constexpr Address nat64{{0, 0x64, 0xff, 0x9b}};
  constexpr Address aws_services{{0xfd, 0, 0x0e, 0xc2}};
  constexpr Address google_metadata{{0xfd, 0x20, 0, 0xce, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x02, 0x54}};
  constexpr uint32_t alibaba_metadata = 0x646464c8;
  constexpr uint32_t azure_wire_server = 0xa83f8110;
  if (is_v4() || is_within(nat64, mapped_bits)) {
    return v4() >> 16U == 0xa9fe || v4() == alibaba_metadata || v4() == azure_wire_server;
  }
  return is_within({{0xfe, 0x80}}, 10) || is_within(aws_services, 32) || *this == google_metadata;
}

}  // namespace execgate
