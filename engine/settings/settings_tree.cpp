#include "engine/settings/settings_tree.hpp"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>

#include "engine/base/byte_order_mark.hpp"
#include "engine/settings/formats.hpp"

namespace execgate {

const SettingsNode& SettingsNode::operator[](std::string_view name) const {
  static const SettingsNode missing;
  const auto found = std::ranges::find(items.rbegin(), items.rend(), name, &SettingsNode::key);
  return found == items.rend() ? missing : *found;
}

SettingsNode& SettingsNode::make(std::string_view name, Type wanted) {
  const auto found = std::ranges::find(items.rbegin(), items.rend(), name, &SettingsNode::key);
  if (found == items.rend()) return items.emplace_back(SettingsNode{std::string(name), wanted});
  if (found->type != wanted) *found = {std::string(name), wanted};
  return *found;
}

void SettingsNode::erase(std::string_view name) {
  std::erase_if(items, [&](const SettingsNode& item) { return item.key == name; });
}

bool SettingsBuilder::add(SettingsNode node) {
  SettingsNode& added = innermost().items.emplace_back(std::move(node));
  if (!added.is_scalar()) open_.push_back(&added);
  return open_.size() <= SettingsNode::max_depth;
}

SettingsNode SettingsBuilder::take_root() {
  return document_.items.empty() ? SettingsNode{} : std::move(document_.items[0]);
}

std::string quoted_setting(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') {
      quoted.append(1, '\\').append(1, c == '\n' ? 'n' : c);
    } else if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      quoted += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

SettingsFormat settings_format_of(std::string_view file_name) {
  using enum SettingsFormat;
  if (base_name(file_name).starts_with(".env.")) return dotenv;
  static constexpr std::pair<std::string_view, SettingsFormat> endings[] = {
      {".json", json},    {".jsonc", json},    {".toml", toml},        {".yaml", yaml},
      {".yml", yaml},     {".xml", xml},       {"NuGet.Config", xml},  {".npmrc", npmrc},
      {"pnpm/rc", npmrc}, {"go/env", npmrc},   {"pip.conf", ini},      {".properties", properties},
      {".env", dotenv},   {".yarnrc", spaced}, {".cargo/config", toml}};
  const auto found =
      std::ranges::find_if(endings, [&](auto& entry) { return file_name.ends_with(entry.first); });
  return found == std::end(endings) ? text : found->second;
}

Result<std::string> decode_text(std::string_view bytes) {
  const bool is_little =
      bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[0] != 0 && bytes[1] == 0);
  const bool is_big = bytes.starts_with("\xfe\xff") || bytes.starts_with('\0');
  std::string text(bytes);
  if (is_little || is_big) {
    std::u16string units;
    for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
      const auto byte = [&](bool second) { return static_cast<unsigned char>(bytes[at + (second ? 1 : 0)]); };
      units += static_cast<char16_t>(byte(is_little) << 8U | byte(!is_little));
    }
    text = boost::locale::conv::utf_to_utf<char>(units);
  }
  if (text.find('\0') != std::string::npos) return fail("it is neither UTF-8 nor UTF-16 text");
  return std::string(without_byte_order_mark(text));
}

Result<SettingsNode> parse_settings(SettingsFormat format, std::string_view bytes) {
  const std::string text = TRY(decode_text(bytes));
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) return SettingsNode{};
  switch (format) {
    case SettingsFormat::json:
      return parse_json_settings(text);
    case SettingsFormat::toml:
      return parse_toml_settings(text);
    case SettingsFormat::yaml:
      return parse_yaml_settings(text);
    case SettingsFormat::xml:
      return parse_xml_settings(text);
    default:
      return parse_line_settings(format, text);
  }
}

std::string print_settings(SettingsFormat format, const SettingsNode& root) {
  switch (format) {
    case SettingsFormat::json:
      return print_json_settings(root);
    case SettingsFormat::toml:
      return print_toml_settings(root);
    case SettingsFormat::yaml:
      return print_yaml_settings(root);
    case SettingsFormat::xml:
      return print_xml_settings(root);
    default:
      return print_line_settings(format, root);
  }
}

}  // namespace execgate
