#pragma once

#include "engine/base/result.hpp"
#include "engine/base/text.hpp"

namespace execgate {

// A value in a settings file of any format, with all below it. Comments are not kept: they hold old secrets.
struct SettingsNode {
  enum class Type : uint8_t { text, literal, list, table };  // a literal is a number, a switch or a date
  static constexpr size_t max_depth = 64;

  std::string key{};
  Type type = Type::table;
  std::string text{};
  std::vector<SettingsNode> items{};
  bool operator==(const SettingsNode&) const = default;

  bool is_scalar() const { return type == Type::text || type == Type::literal; }
  // The last item with this key, or else an empty table.
  const SettingsNode& operator[](std::string_view name) const;
  bool has(std::string_view name) const { return (*this)[name].key == name; }
  // The item with this key, which is added, or emptied, unless it is of that type.
  SettingsNode& make(std::string_view name, Type wanted = Type::table);
  void erase(std::string_view name);
};

enum class SettingsFormat : uint8_t {
  json,  // with comments and trailing commas
  toml,
  yaml,
  xml,         // an element is a table of "@attribute"s, elements and "#text"
  npmrc,       // also Go's env file
  ini,         // Python's
  properties,  // Java's
  dotenv,
  spaced,  // `key value`: Yarn 1's, and ssh's
  text,    // anything else
};

// Going by the name's ending.
SettingsFormat settings_format_of(std::string_view file_name);

// UTF-8 without a byte-order mark, from that or from UTF-16. An error where it is neither.
Result<std::string> decode_text(std::string_view bytes);

// Not for `text`. An error never repeats a part of the file.
Result<SettingsNode> parse_settings(SettingsFormat format, std::string_view bytes);
std::string print_settings(SettingsFormat format, const SettingsNode& root);

}  // namespace execgate
