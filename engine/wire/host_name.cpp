#include "engine/wire/host_name.hpp"

#include <utility>

namespace execgate {
namespace {

constexpr size_t longest_name = 253;
constexpr size_t longest_label = 63;

}  // namespace

std::optional<std::string> canonical_name(std::string_view text) {
  if (text.ends_with('.')) text.remove_suffix(1);
  if (text.size() > longest_name) return std::nullopt;
  std::string name(text);
  size_t label = 0;
  bool numeric = true;
  for (char& c : name) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    if (c == '.') {
      if (std::exchange(label, 0) == 0) return std::nullopt;
      numeric = true;
      continue;
    }
    const bool digit = c >= '0' && c <= '9';
    if (!digit && (c < 'a' || c > 'z') && c != '-' && c != '_') return std::nullopt;
    if (++label > longest_label) return std::nullopt;
    numeric = numeric && digit;
  }
  // A last label of digits is an address in one of its odd spellings, such as 127.1.
  return numeric ? std::nullopt : std::optional(std::move(name));
}

}  // namespace execgate
