#pragma once

#include <map>
#include <span>

#include "engine/base/text.hpp"
#include "engine/wire/address.hpp"

namespace execgate {

// Which names the sandbox knows by which addresses.
class NameBook {
 public:
  explicit NameBook(std::string hosts_file) : unparsed_hosts_(std::move(hosts_file)) {}

  // An address in 198.19.0.0/16, which no network routes, that stands for the name from now on. Once all are
  // taken, the oldest gets a new name; a connection to it is then judged under that name.
  Address placeholder(const std::string& name);
  // The same placeholder in 2001:2::/96.
  static Address as_v6(const Address& placeholder);
  static bool could_be_placeholder(const Address& address);
  // Empty where the address is no placeholder.
  std::string name_behind(const Address& address) const;

  // The entries of /etc/hosts, which clients read for themselves.
  std::span<const std::string> listed_names(const Address& address);
  std::span<const Address> listed_addresses(const std::string& name);

  // For showing a connection to a real address under the name that was last looked up for it.
  void note_lookup(const Address& address, const std::string& name);
  std::string last_lookup(const Address& address) const;

 private:
  void parse_hosts();

  std::string unparsed_hosts_;
  std::map<Address, Words> listed_names_;
  std::map<std::string, std::vector<Address>> listed_addresses_;
  Words placeholder_names_;
  std::map<std::string, uint32_t> placeholder_numbers_;
  uint32_t next_placeholder_ = 0;
  std::map<Address, std::string> lookups_;
};

}  // namespace execgate
