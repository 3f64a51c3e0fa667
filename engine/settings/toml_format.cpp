#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_UNRELEASED_FEATURES 1
// The library asserts on some malformed input that it also reports as an error.
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "engine/settings/formats.hpp"

namespace execgate {
namespace {

Result<SettingsNode> from_toml(std::string_view key, const toml::node& value, size_t depth) {
  if (depth >= SettingsNode::max_depth) return fail("it is nested too deeply");
  SettingsNode node{std::string(key)};
  if (const auto* table = value.as_table()) {
    for (const auto& [name, item] : *table) node.items.push_back(TRY(from_toml(name.str(), item, depth + 1)));
  } else if (const auto* list = value.as_array()) {
    node.type = SettingsNode::Type::list;
    for (const toml::node& item : *list) node.items.push_back(TRY(from_toml("", item, depth + 1)));
  } else if (const auto* text = value.as_string()) {
    node = {node.key, SettingsNode::Type::text, text->get()};
  } else {
    std::ostringstream written;
    written << toml::toml_formatter(value);
    node = {node.key, SettingsNode::Type::literal, written.str()};
  }
  return node;
}

std::string toml_key(const std::string& key) {
  const auto is_bare = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  return !key.empty() && std::ranges::all_of(key, is_bare) ? key : quoted_setting(key);
}

std::string toml_value(const SettingsNode& node) {
  if (node.is_scalar()) return node.type == SettingsNode::Type::text ? quoted_setting(node.text) : node.text;
  const bool is_table = node.type == SettingsNode::Type::table;
  Words items;
  for (const SettingsNode& item : node.items)
    items.push_back((is_table ? toml_key(item.key) + " = " : "") + toml_value(item));
  return (is_table ? "{" : "[") + join(items, ", ") + (is_table ? "}" : "]");
}

void print_toml_table(const SettingsNode& table, const std::string& prefix, std::string& out) {
  for (const SettingsNode& item : table.items) {
    if (item.type != SettingsNode::Type::table) out += toml_key(item.key) + " = " + toml_value(item) + "\n";
  }
  for (const SettingsNode& item : table.items) {
    if (item.type != SettingsNode::Type::table) continue;
    out += "[" + prefix + toml_key(item.key) + "]\n";
    print_toml_table(item, prefix + toml_key(item.key) + ".", out);
  }
}

}  // namespace

Result<SettingsNode> parse_toml_settings(std::string_view text) {
  const auto parsed = toml::parse(text);
  if (!parsed) return fail("line {}: it is not valid TOML", parsed.error().source().begin.line);
  return from_toml("", parsed.table(), 1);
}

std::string print_toml_settings(const SettingsNode& root) {
  std::string out;
  print_toml_table(root, "", out);
  return out;
}

}  // namespace execgate
