#include "engine/secrets/secret_spotting.hpp"

#include <algorithm>
#include <cctype>

namespace execgate {
namespace {

// Endings, so that PGPASSWORD counts and MAX_OUTPUT_TOKENS does not.
constexpr std::string_view secret_endings[] = {"TOKEN",      "SECRET",      "SECRETS",      "PASSWORD",
                                               "PASSWD",     "PASSPHRASE",  "APIKEY",       "SSHPASS",
                                               "CREDENTIAL", "CREDENTIALS", "AUTHORIZATION"};
constexpr std::string_view kinds_of_key[] = {"API", "ACCESS", "PRIVATE", "SIGNING", "ENCRYPTION"};
// Too common elsewhere in a name: SSH_AUTH_SOCK, GIT_CONFIG_KEY_0.
constexpr std::string_view secret_last_words[] = {"KEY", "PASS",   "PWD", "AUTH",
                                                  "PAT", "COOKIE", "JWT", "WEBHOOK"};
constexpr std::string_view secret_name_endings[] = {"_AUTH_CONFIG", "_WEBHOOK_URL", "_CONNECTION_STRING"};

bool is_letter(char c) {
  return std::isalpha(static_cast<unsigned char>(c)) != 0;
}
bool is_name_character(char c) {
  return is_letter(c) || c == '_' || c == '-';
}

// In upper case; `npm_config__authToken` is NPM, CONFIG, AUTH, TOKEN.
Words words_of_name(std::string_view name) {
  Words words;
  unsigned char before = 0;
  for (const unsigned char c : name) {
    if (std::isalnum(c)) {
      if (!std::isalnum(before) || (std::islower(before) && !std::islower(c))) words.emplace_back();
      words.back() += static_cast<char>(std::toupper(c));
    }
    before = c;
  }
  return words;
}

bool ends_with_any(std::string_view text, std::span<const std::string_view> endings) {
  return std::ranges::any_of(endings, [&](auto ending) { return text.ends_with(ending); });
}

bool names_secret_at(const Words& words, size_t index) {
  const std::string_view word =
      std::string_view(words[index]).substr(0, words[index].find_last_not_of("0123456789") + 1);
  return ends_with_any(word, secret_endings) ||
         (index > 0 && (word == "KEY" || word == "KEYS") && ends_with_any(words[index - 1], kinds_of_key));
}

// `separator` is the place of the `=` or `:` in `--api-key=x`, `Password=x;` or `"token": "x"`.
bool is_secret_setting(std::string_view value, size_t separator) {
  size_t end = separator;
  const bool quoted = end > 0 && value[end - 1] == '"';
  end -= quoted ? 1 : 0;
  size_t start = end;
  while (start > 0 && is_name_character(value[start - 1])) --start;
  if (end - start < std::string_view("token").size()) return false;

  const std::string_view rest = value.substr(separator + 1);
  // A bare colon separates the folders of a PATH, and `$` starts a reference in a shell function.
  if (value[separator] == ':' && !quoted && !rest.starts_with(' ')) return false;
  const size_t first = rest.find_first_not_of(" \"'");
  if (first == std::string_view::npos ||
      std::string_view("$;&,\n").find(rest[first]) != std::string_view::npos) {
    return false;
  }
  const Words words = words_of_name(value.substr(start, end - start));
  return !words.empty() && names_secret_at(words, words.size() - 1);
}

// The place of the `@` after a login, in text that starts after a URL's `://`.
size_t end_of_login(std::string_view url, bool quoted) {
  constexpr size_t none = std::string_view::npos;
  url = url.substr(0, url.find("://"));
  url = url.substr(0, url.find_first_of(quoted ? " \t\n\"" : " \t\n"));
  const size_t at = url.find('@');
  const size_t colon = url.find(':');
  if (at == none || url.find_first_of("/?[") < std::min(colon, at)) return none;
  // People leave the slash of a password as it is. What follows the colon is then no port.
  if (url.find('/') < at) {
    const size_t after = url.find_first_not_of("0123456789", colon + 1);
    if (after > colon + 1 && std::string_view("/,;?").find(url[after]) != none) return none;
  }
  return url.substr(0, url.find('/', at)).rfind('@');
}

}  // namespace

bool is_secret_name(std::string_view name) {
  const Words words = words_of_name(name);
  for (size_t index = 0; index < words.size(); ++index) {
    if (names_secret_at(words, index)) return true;
  }
  return (words.size() > 1 && std::ranges::count(secret_last_words, words.back()) > 0) ||
         ends_with_any(name, secret_name_endings);
}

bool holds_secret(std::string_view value) {
  for (size_t at = 0; at < value.size(); ++at) {
    if ((value[at] == '=' || value[at] == ':') && is_secret_setting(value, at)) return true;
  }
  return value.find("PRIVATE KEY-----") != std::string_view::npos ||
         value.find("PRIVATE KEY BLOCK-----") != std::string_view::npos;
}

std::optional<std::string> without_url_logins(std::string_view value) {
  std::string kept;
  size_t copied = 0;
  const size_t first_quote = value.find('"');
  for (size_t mark = 0; (mark = value.find("://", mark)) != std::string_view::npos;) {
    const std::string_view scheme = value.substr(0, mark);
    mark += 3;
    const std::string_view url = value.substr(mark);
    const size_t at = end_of_login(url, first_quote < mark);
    if (at == std::string_view::npos) continue;
    // Over HTTP a lone user name is usually a token; over ssh it is only a name.
    const bool is_http = scheme.ends_with("http") || scheme.ends_with("https");
    if (!is_http && url.substr(0, at).find(':') > at) continue;
    kept += value.substr(copied, mark - copied);
    mark = copied = mark + at + 1;
  }
  if (copied == 0) return std::nullopt;
  return kept.append(value.substr(copied));
}

}  // namespace execgate
