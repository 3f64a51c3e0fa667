#include "engine/hosts/name_book.hpp"

#include <algorithm>

#include "engine/hosts/host_rule.hpp"

namespace execgate {
namespace {

constexpr uint32_t first_placeholder = 0xc6130001;
constexpr uint32_t max_names = 65000;

template <typename Map>
std::span<const typename Map::mapped_type::value_type> list_at(const Map& map,
                                                               const typename Map::key_type& key) {
  const auto found = map.find(key);
  if (found == map.end()) return {};
  return found->second;
}

}  // namespace

Address NameBook::placeholder(const std::string& name) {
  const auto [entry, is_new] = placeholder_numbers_.try_emplace(name, next_placeholder_);
  if (is_new) {
    if (next_placeholder_ == placeholder_names_.size()) placeholder_names_.emplace_back();
    placeholder_numbers_.erase(std::exchange(placeholder_names_[next_placeholder_], name));
    next_placeholder_ = (next_placeholder_ + 1) % max_names;
  }
  return Address::from_v4(first_placeholder + entry->second);
}

Address NameBook::as_v6(const Address& placeholder) {
  Address address{{0x20, 0x01, 0, 0x02}};
  std::copy(placeholder.bytes.end() - 4, placeholder.bytes.end(), address.bytes.end() - 4);
  return address;
}

bool NameBook::could_be_placeholder(const Address& address) {
  return (address.is_v4() || address == as_v6(address)) && address.v4() - first_placeholder < max_names;
}

std::string NameBook::name_behind(const Address& address) const {
  const uint32_t number = address.v4() - first_placeholder;
  const bool known = could_be_placeholder(address) && number < placeholder_names_.size();
  return known ? placeholder_names_[number] : "";
}

void NameBook::parse_hosts() {
  std::string text = std::exchange(unparsed_hosts_, {});
  std::ranges::replace_if(text, [](char c) { return c == '\t' || c == '\r'; }, ' ');
  for (const auto line : split(text, '\n')) {
    const auto words = split(line.substr(0, line.find('#')), ' ');
    const auto address = words.empty() ? std::nullopt : Address::parse(words.front());
    if (!address) continue;
    for (const auto word : std::span(words).subspan(1)) {
      const auto name = canonical_name(word);
      if (!name) continue;
      listed_names_[*address].push_back(*name);
      listed_addresses_[*name].push_back(*address);
    }
  }
}

std::span<const std::string> NameBook::listed_names(const Address& address) {
  parse_hosts();
  return list_at(listed_names_, address);
}

std::span<const Address> NameBook::listed_addresses(const std::string& name) {
  parse_hosts();
  return list_at(listed_addresses_, name);
}

void NameBook::note_lookup(const Address& address, const std::string& name) {
  if (lookups_.size() >= max_names) lookups_.clear();
  lookups_[address] = name;
}

std::string NameBook::last_lookup(const Address& address) const {
  const auto found = lookups_.find(address);
  return found == lookups_.end() ? "" : found->second;
}

}  // namespace execgate
