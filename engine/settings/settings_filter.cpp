#include "engine/settings/settings_filter.hpp"

#include <algorithm>
#include <cctype>

#include "engine/secrets/credential.hpp"
#include "engine/secrets/secret_spotting.hpp"
#include "engine/wire/url.hpp"

namespace execgate {
namespace {

// Each value in a table of this name is a secret, whatever it is called.
constexpr std::string_view tables_of_secrets[] = {"secrets", "credentials", "tokens", "passwords",
                                                  "apikeys", "api_keys",    "cookies"};
constexpr std::string_view tables_of_headers[] = {"headers", "http_headers", "httpheaders", "requestheaders"};
constexpr std::string_view harmless_headers[] = {
    "accept", "content-type", "user-agent", "http-referer", "x-title", "anthropic-beta", "anthropic-version"};
constexpr std::string_view keys_of_commands[] = {"command", "allow", "ask", "deny"};
// In a table with one of these, the name of its value is a value too.
constexpr std::string_view naming_keys[] = {"name", "key", "@key", "@name"};

bool is_one_of(std::string_view word, std::span<const std::string_view> list) {
  return std::ranges::any_of(list, [&](std::string_view entry) { return equal_but_for_case(word, entry); });
}

// Empty where the key is a path or a pattern. npm puts a registry's address before the name.
std::string_view name_in_key(std::string_view key) {
  key = unquoted(key);
  key.remove_prefix(key.rfind(':') + 1);
  return key.find_first_of("/*") == std::string_view::npos ? key : "";
}

std::string_view value_of(const SettingsNode& node) {
  return node.is_scalar() ? node.text : node["#text"].text;
}

bool has_value(const SettingsNode& node) {
  return node.has("#text") || node.has("@value") || node.has("value");
}

class SecretRemover {
 public:
  explicit SecretRemover(SecretHandling handling) : handling_(handling) {}

  // `name` is what the node is called, which for an item of a list is what the list is called.
  void clean_items(SettingsNode& node, std::string_view name) {
    std::vector<SettingsNode> kept;
    std::string flag;
    const std::string given_name = name_given_in(node);
    const bool is_server = node.has("command") || node.has("url") || node.has("type");
    for (SettingsNode& item : node.items) {
      std::string item_name(item.key.empty() || item.key == "#text" ? name : name_in_key(item.key));
      // Cargo writes `NAME = { value = "..." }`.
      if (item.key == "value" || item.key == "@value") item_name = given_name.empty() ? name : given_name;
      const bool is_in_secrets = !is_server && is_one_of(name, tables_of_secrets);
      const bool is_header = is_table_of_headers(name) && !is_harmless_header(item_name);
      const bool is_operand = !flag.empty();
      const std::string before =
          std::exchange(flag, item.key.empty() && item.text.starts_with('-') ? item.text : "");
      const bool had_value = has_value(item);
      if (!item.is_scalar()) {
        clean_items(item, item_name);
        if (had_value && !has_value(item)) continue;
      } else if (is_secret(item, item_name,
                           is_in_secrets || (is_header && item.text.size() >= shortest_real_secret)) ||
                 (is_operand && is_secret_operand(before, item.text))) {
        removed.push_back(is_operand ? before : item_name);
        if (handling_ == SecretHandling::drop) continue;
        item = {item.key, SettingsNode::Type::text,
                (item.text.starts_with("Bearer ") ? "Bearer " : "") + std::string(placeholder)};
      } else {
        clean_text(item.text, item_name);
      }
      if (redacted(item.key, TextKind::code) != item.key || without_url_logins(item.key)) {
        removed.emplace_back("a key");
        continue;
      }
      kept.push_back(std::move(item));
    }
    node.items = std::move(kept);
  }

  void clean_text(std::string& text, std::string_view name) {
    const bool is_command = is_one_of(name, keys_of_commands) || name.ends_with("Helper");
    std::string cleaned = redacted(text, is_command ? TextKind::command : TextKind::setting);
    if (cleaned == text) return;
    removed.emplace_back(name);
    text = std::move(cleaned);
  }

  Words removed;

 private:
  static std::string name_given_in(const SettingsNode& table) {
    for (const std::string_view key : naming_keys) {
      if (table.has(key)) return std::string(value_of(table[key]));
    }
    return "";
  }

  static bool is_secret(const SettingsNode& item, std::string_view name, bool by_its_place) {
    const std::string_view value = unquoted(item.text);
    if (is_secret_reference(value)) return false;
    // `maxToken = 4096`
    if (name.starts_with("max") && item.type == SettingsNode::Type::literal) return false;
    return is_named_secret(by_its_place ? "secret" : name, value);
  }

  static bool is_secret_operand(const std::string& flag, const std::string& operand) {
    if (flag.find('=') != std::string::npos || operand.starts_with('-')) return false;
    const std::string words = flag + " " + shell_quoted(operand);
    return !is_secret_reference(operand) && redacted(operand, TextKind::setting) == operand &&
           redacted(words, TextKind::setting) != words;
  }

  SecretHandling handling_;
};

}  // namespace

bool is_table_of_headers(std::string_view name) {
  return is_one_of(name, tables_of_headers);
}

bool is_harmless_header(std::string_view name) {
  return is_one_of(name, harmless_headers);
}

std::string_view unquoted(std::string_view value) {
  const bool is_quoted =
      value.size() > 1 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'');
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

Words remove_secrets(SettingsNode& root, SecretHandling handling) {
  SecretRemover remover(handling);
  remover.clean_text(root.text, "its text");
  remover.clean_items(root, "");
  Words& names = remover.removed;
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  for (std::string& name : names) name = redacted(name, TextKind::setting);
  return std::move(names);
}

Result<FilteredFile> without_secrets(std::string_view file_name, std::string_view bytes) {
  const SettingsFormat format = settings_format_of(file_name);
  if (format != SettingsFormat::text) {
    SettingsNode root = TRY(parse_settings(format, bytes));
    Words removed = remove_secrets(root, SecretHandling::replace);
    return FilteredFile{print_settings(format, root), std::move(removed)};
  }
  if (const auto text = decode_text(bytes)) {
    std::string cleaned = redacted(*text, TextKind::code);
    if (cleaned != *text) return FilteredFile{std::move(cleaned), {"a token in its text"}};
  }
  return FilteredFile{std::string(bytes)};
}

}  // namespace execgate
