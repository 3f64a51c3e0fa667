#include "engine/settings/settings_secrets.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "engine/secrets/credential.hpp"

namespace execgate {
namespace {

// Only the last word counts: "apiKeyHelper" and "bearer_token_env_var" say where a secret is, and are none.
bool is_secret_key(std::string_view key) {
  std::string letters;
  for (const unsigned char c : key) {
    if (std::isalpha(c) != 0) letters += static_cast<char>(std::tolower(c));
  }
  return std::ranges::any_of(std::array{"token", "secret", "password", "apikey", "accesskey", "secretkey",
                                        "privatekey", "authorization"},
                             [&](std::string_view word) { return letters.ends_with(word); });
}

// The key in `"key": ` or `key = ` at the end of `before`.
std::string_view key_at_end(std::string_view before) {
  const auto trimmed = [](std::string_view text, std::string_view characters) {
    return text.substr(0, text.find_last_not_of(characters) + 1);
  };
  before = trimmed(before, " \t\r\n");
  if (!before.ends_with(':') && !before.ends_with('=')) return "";
  before = trimmed(before.substr(0, before.size() - 1), " \t\"'");
  return before.substr(before.find_last_of(" \t\n\"'{,.") + 1);
}

// Where the string that opens at `start` closes, or npos where its line ends first.
size_t closing_quote(std::string_view text, size_t start) {
  for (size_t at = start + 1; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == text[start]) return at;
    if (text[at] == '\\' && text[start] == '"') ++at;
  }
  return std::string_view::npos;
}

bool refers_to_a_secret(std::string_view value) {
  return value.starts_with('$') ||
         std::ranges::any_of(std::array{" $", "{env:", "{file:"},
                             [&](const char* mark) { return value.find(mark) != std::string_view::npos; });
}

}  // namespace

bool is_structured_settings(std::string_view name) {
  return name.ends_with(".json") || name.ends_with(".jsonc") || name.ends_with(".toml");
}

Words withhold_settings_secrets(std::string& text) {
  Words keys;
  for (size_t start = 0; (start = text.find_first_of("\"'", start)) != std::string::npos; ++start) {
    const size_t end = closing_quote(text, start);
    if (end == std::string::npos) continue;
    const std::string_view key = key_at_end(std::string_view(text).substr(0, start));
    std::string_view value = std::string_view(text).substr(start + 1, end - start - 1);
    start = end;
    if (!is_secret_key(key) || refers_to_a_secret(value)) continue;
    if (constexpr std::string_view scheme = "Bearer "; value.starts_with(scheme))
      value.remove_prefix(scheme.size());
    if (value.size() < shortest_real_secret || value == placeholder) continue;
    keys.emplace_back(key);
    start = end - value.size() + placeholder.size();
    text.replace(end - value.size(), value.size(), placeholder);
  }
  return keys;
}

}  // namespace execgate
