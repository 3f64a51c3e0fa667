#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace execgate {

// An IP address. IPv4 is held in its mapped form, so that both spellings are one value.
struct Address {
  std::array<uint8_t, 16> bytes{};

  static std::optional<Address> parse(std::string_view text);
  static Address from_v4(uint32_t number);
  static Address loopback(bool v4);

  bool is_v4() const;
  uint32_t v4() const;
  std::string text() const;
  bool is_within(const Address& network, unsigned prefix_bits) const;

  bool is_unspecified() const;
  // The unspecified address too, since a connection to it reaches this host.
  bool is_loopback() const;
  bool is_loopback_only() const { return is_loopback() && !is_unspecified(); }
  // With the addresses that clouds give their metadata services outside the link-local ranges.
  bool is_link_local() const;
  // With the broadcast address.
  bool is_multicast() const { return is_v4() ? v4() >> 28U == 0xe || v4() == UINT32_MAX : bytes[0] == 0xff; }
  bool is_nearby() const { return is_loopback() || is_link_local(); }
  // Loopback in place of the unspecified address, as the kernel reads a destination.
  Address as_destination() const { return is_unspecified() ? loopback(is_v4()) : *this; }

  auto operator<=>(const Address&) const = default;
};

struct Endpoint {
  Address address{};
  uint16_t port = 0;
  auto operator<=>(const Endpoint&) const = default;
};

}  // namespace execgate
