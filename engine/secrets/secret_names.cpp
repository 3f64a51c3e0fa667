#include <algorithm>
#include <cctype>

#include "engine/base/base64.hpp"
#include "engine/secrets/credential.hpp"
#include "engine/secrets/secret_spotting.hpp"
#include "engine/wire/url.hpp"

namespace execgate {
namespace {

using WordList = std::span<const std::string_view>;

// Endings, so that PGPASSWORD counts and MAX_OUTPUT_TOKENS does not.
constexpr std::string_view secret_endings[] = {
    "TOKEN",       "SECRET",        "SECRETS",          "PASSWORD",   "PASSWD",     "PASSPHRASE",
    "PASSCODE",    "APIKEY",        "AUTHKEY",          "ACCESSKEY",  "SECRETKEY",  "PRIVATEKEY",
    "PRIVKEY",     "LICENSEKEY",    "MASTERKEY",        "ACCOUNTKEY", "APPKEY",     "CREDENTIAL",
    "CREDENTIALS", "AUTHORIZATION", "SSHPASS",          "STOREPASS",  "KEYPASS",    "SMTPPASS",
    "DBPASS",      "MNEMONIC",      "CONNECTIONSTRING", "PASSWORDS",  "SIGNINGKEY", "ENCRYPTIONKEY"};
constexpr std::string_view secret_words[] = {"PASS", "PW",   "CREDS", "JWT",   "BEARER",
                                             "OTP",  "TOTP", "PSK",   "PEPPER"};
// Alone, these are as often something else: the current folder, the key of a table.
constexpr std::string_view secret_later_words[] = {"KEY", "KEYS", "PWD", "PAT"};
// Too common elsewhere in a name: SSH_AUTH_SOCK.
constexpr std::string_view secret_last_words[] = {"AUTH", "COOKIE", "COOKIES", "WEBHOOK", "PIN", "SALT"};
// As in ADMINPASS and ROOTPW.
constexpr std::string_view secret_last_endings[] = {"PASS", "PWD", "PW"};
constexpr std::string_view harmless_last_words[] = {"BYPASS", "ASKPASS", "COMPASS", "PWD", "OLDPWD"};
// These count where the value looks generated.
constexpr std::string_view doubtful_last_endings[] = {"KEY", "PAT", "AUTH"};
constexpr std::string_view doubtful_last_words[] = {"PWD", "SAS", "CODE",   "SESSION", "SIG", "SIGNATURE",
                                                    "SK",  "SID", "TOKENS", "LICENSE", "SEED"};
constexpr std::string_view harmless_keys[] = {"PUBLIC",  "PUB",         "CONFIG", "CACHE", "SORT",
                                              "PRIMARY", "HOT",         "HOST",   "ENV",   "PARTITION",
                                              "PROJECT", "PUBLISHABLE", "SITE",   "KMS"};
// They say how a value is written: BASIC_AUTH_B64 is BASIC_AUTH.
constexpr std::string_view form_words[] = {"B", "BASE", "STRING", "VALUE", "DATA", "HEX", "HEADER"};
// Terminals, shells and language images set these for everyone.
constexpr std::string_view harmless_names[] = {
    "WT_SESSION", "ATUIN_SESSION", "STARSHIP_SESSION_KEY", "HYPRLAND_INSTANCE_SIGNATURE",
    "GPG_KEY",    "GPG_KEYS"};
// A name that ends in one of these describes a secret, and holds none.
constexpr std::string_view describing_words[] = {
    "FILE",       "PATH",     "DIR",     "HELPER",   "COMMAND", "CMD",      "VAR",       "VARS",
    "STORE",      "TYPE",     "MODE",    "METHOD",   "NAME",    "TTL",      "MS",        "PROVIDER",
    "PROVIDERS",  "ENABLED",  "LENGTH",  "LIMIT",    "COUNT",   "BUDGET",   "SIZE",      "FORMAT",
    "TIMEOUT",    "BINDINGS", "PROCESS", "REQUIRED", "ISSUER",  "AUDIENCE", "ALGORITHM", "EXPIRY",
    "EXPIRATION", "LIFETIME", "TIME",    "SECONDS",  "MINUTES", "HOURS",    "DAYS",      "PREFIX",
    "ARN",        "REGION",   "SCHEME"};
constexpr std::string_view secret_name_endings[] = {
    "_AUTH_CONFIG", "_WEBHOOK_URL", "_CONNECTION_STRING", "_SEED_PHRASE",     "AuthIdent",
    "_API_HASH",    "OTLP_HEADERS", "_TRACES_HEADERS",    "_METRICS_HEADERS", "_LOGS_HEADERS"};
// Password managers' sessions, and packed copies of the whole environment.
constexpr std::string_view secret_name_starts[] = {"BW_SESSION",  "OP_SESSION_", "FASTLANE_SESSION",
                                                   "DIRENV_DIFF", "__MISE_DIFF", "__MISE_SESSION"};
constexpr std::string_view switches[] = {"",    "0",    "1",    "true",  "false", "yes", "no",       "on",
                                         "off", "none", "null", "allow", "deny",  "ask", placeholder};
constexpr std::string_view top_folders[] = {"/home/", "/root/", "/etc/", "/run/", "/var/", "/tmp/", "/usr/",
                                            "/opt/",  "/mnt/",  "/srv/", "/dev/", "~/",    "../"};
constexpr std::string_view key_file_endings[] = {".json", ".pem", ".key", ".p8", ".p12", ".pfx", ".jks"};
// Any other BUNDLE_A__B is the login for the host a.b.
constexpr std::string_view bundler_settings[] = {"BUNDLE_BUILD__", "BUNDLE_MIRROR__", "BUNDLE_LOCAL__",
                                                 "BUNDLE_GEM__"};

// In upper case and without a final number; `npm_config__authToken2` is NPM, CONFIG, AUTH, TOKEN.
Words words_of_name(std::string_view name) {
  Words words;
  unsigned char before = 0;
  for (const unsigned char c : name) {
    if (std::isalpha(c)) {
      if (!std::isalpha(before) || (std::islower(before) && !std::islower(c))) words.emplace_back();
      words.back() += static_cast<char>(std::toupper(c));
    }
    before = c;
  }
  return words;
}

bool is_among(std::string_view word, WordList list) {
  return std::ranges::find(list, word) != list.end();
}
bool ends_with_any(std::string_view text, WordList endings) {
  return std::ranges::any_of(endings, [&](auto ending) { return text.ends_with(ending); });
}
bool starts_with_any(std::string_view text, WordList starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

bool has_secret_word(const Words& words) {
  for (size_t at = 0; at < words.size(); ++at) {
    if (ends_with_any(words[at], secret_endings) || is_among(words[at], secret_words)) return true;
    if (at > 0 && is_among(words[at], secret_later_words) && !is_among(words[at - 1], harmless_keys))
      return true;
  }
  if (words.empty() || is_among(words.back(), harmless_last_words)) return false;
  return is_among(words.back(), secret_last_words) || ends_with_any(words.back(), secret_last_endings);
}

bool has_doubtful_word(Words words) {
  if (words.size() > 1 && is_among(words.back(), form_words)) words.pop_back();
  if (words.empty() || (words.size() > 1 && is_among(words[words.size() - 2], harmless_keys))) return false;
  const std::string_view last = words.back();
  if (last.ends_with("KEY") && is_among(last.substr(0, last.size() - 3), harmless_keys)) return false;
  return is_among(last, doubtful_last_words) || ends_with_any(last, doubtful_last_endings);
}

bool describes_a_secret(const Words& words) {
  if (words.size() < 2) return false;
  const bool is_address = words.back() == "URL" || words.back() == "URI" || words.back() == "ENDPOINT";
  const std::string& subject = words[words.size() - 2];
  return is_among(words.back(), describing_words) || subject == "EXPIRES" ||
         (is_address &&
          (subject == "TOKEN" || subject == "AUTHORIZATION" || subject == "VAULT" || subject == "RESET"));
}

// A key in base64 may begin with a slash too, but has no dot.
bool is_path_to_file(std::string_view value) {
  if (value.find_first_of("\n=:") != std::string_view::npos) return false;
  const bool has_folder = value.starts_with("./") || (value.starts_with('/') && value.rfind('/') > 0);
  return starts_with_any(value, top_folders) || ends_with_any(value, key_file_endings) ||
         (has_folder && value.find('.', 1) != std::string_view::npos);
}

}  // namespace

bool is_secret_name(std::string_view name) {
  if (starts_with_any(name, secret_name_starts) || ends_with_any(name, secret_name_endings)) return true;
  if (name.starts_with("BUNDLE_") && name.find("__") != name.npos && !starts_with_any(name, bundler_settings))
    return true;
  const Words words = words_of_name(name);
  return has_secret_word(words) && !describes_a_secret(words);
}

bool is_named_secret(std::string_view name, std::string_view value) {
  constexpr size_t shortest_doubtful = 20;
  if (is_among(name, harmless_names)) return false;
  if (!is_secret_name(name) &&
      !(looks_random(value, shortest_doubtful) && has_doubtful_word(words_of_name(name))))
    return false;
  const auto is_it = [&](std::string_view word) { return equal_but_for_case(word, value); };
  return std::ranges::none_of(switches, is_it) && !is_path_to_file(value);
}

bool is_secret_reference(std::string_view value) {
  for (const std::string_view scheme : {"Bearer ", "Basic ", "token "}) {
    if (value.starts_with(scheme)) value.remove_prefix(scheme.size());
  }
  // Basic authentication has a user's name with it, and may be in base64.
  const std::string decoded = value.size() < 512 ? from_base64(value) : "";
  for (const std::string_view login : {value, std::string_view(decoded)}) {
    const size_t colon = login.find(':');
    if (is_placeholder(login) ||
        (colon != std::string_view::npos && login.find(' ') == std::string_view::npos &&
         (is_placeholder(login.substr(0, colon)) || is_placeholder(login.substr(colon + 1)))))
      return true;
  }
  if (value.ends_with('}') && value.find('}') == value.size() - 1) {
    if (value.starts_with("{env:") || value.starts_with("{file:")) return true;
    // What follows the dash of `${NAME:-text}` is literal.
    return value.starts_with("${") && value.find('-') >= value.size() - 2;
  }
  const auto is_of_a_name = [](unsigned char c) { return std::isupper(c) || std::isdigit(c) || c == '_'; };
  return value.size() > 1 && value[0] == '$' && std::ranges::all_of(value.substr(1), is_of_a_name);
}

bool looks_random(std::string_view value, size_t min_length) {
  const auto is_of_a_token = [](unsigned char c) {
    return std::isalnum(c) ||
           std::string_view("-_+/=.~%").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return value.size() >= min_length && std::ranges::all_of(value, is_of_a_token) &&
         std::ranges::any_of(value, [](unsigned char c) { return std::isdigit(c); }) &&
         std::ranges::any_of(value, [](unsigned char c) { return std::isalpha(c); });
}

}  // namespace execgate
