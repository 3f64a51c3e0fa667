#include "engine/settings/settings_secrets.hpp"

#include <algorithm>

#include "engine/base/base64.hpp"
#include "engine/secrets/secret_spotting.hpp"
#include "engine/settings/settings_filter.hpp"

namespace execgate {
namespace {

constexpr size_t shortest_generated_value = 12;
constexpr std::string_view registry_keys[] = {"npmRegistryServer", "registry", "index", "url"};
constexpr std::string_view server_keys[] = {"url", "httpUrl", "serverUrl", "base_url", "baseURL", "baseUrl"};

std::string address_in(const SettingsNode& table, std::span<const std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (!table[key].text.empty()) return std::string(unquoted(table[key].text));
  }
  return "";
}

// Cargo and npm have spellings of their own.
Result<HostRule> host_of_setting(std::string_view url) {
  if (url.starts_with("sparse+")) url.remove_prefix(url.find('+') + 1);
  return https_host_of(url.starts_with("//") ? "https:" + std::string(url) : std::string(url));
}

std::string stand_in_for(std::string_view identity) {
  return fmt::format("{}-{}", placeholder, as_letters(std::hash<std::string_view>{}(identity)));
}

// The NAME of `${NAME}`, `${NAME:-}`, `$NAME` or `{env:NAME}`.
std::string_view variable_named_by(std::string_view reference) {
  for (const std::string_view start : {"{env:", "${env:", "${", "$"}) {
    if (reference.starts_with(start))
      return reference.substr(start.size(), reference.find_first_of(":-?}", start.size()) - start.size());
  }
  return "";
}

}  // namespace

void SettingsSecrets::take_registry_tokens(SettingsNode& settings, std::string_view file) {
  for (const SettingsNode& registry : settings["registries"].items) {
    if (registry.has("index")) cargo_indexes_[registry.key] = registry["index"].text;
  }
  take_from_registry_table(settings, std::string(file), "");
}

// `url` is the address that the table's own key stands for.
void SettingsSecrets::take_from_registry_table(SettingsNode& table, const std::string& keys,
                                               std::string url) {
  if (url.empty()) url = address_in(table, registry_keys);
  for (size_t index = 0; index < table.items.size(); ++index) {
    SettingsNode& item = table.items[index];
    const std::string key(unquoted(item.key));
    const std::string way = fmt::format("{}/{}", keys, key.empty() ? std::to_string(index) : key);
    if (!item.is_scalar()) {
      const auto cargo = table.key == "registries" ? cargo_indexes_.find(key) : cargo_indexes_.end();
      take_from_registry_table(item, way,
                               table.key == "npmRegistries"    ? key
                               : cargo != cargo_indexes_.end() ? cargo->second
                                                               : "");
      continue;
    }
    // npm writes `//HOST/PATH/:NAME`.
    const size_t colon = key.starts_with("//") ? key.rfind(':') : std::string::npos;
    const std::string name = key.substr(colon + 1);
    const Place place{colon == std::string::npos ? url : key.substr(0, colon), "Authorization", way};
    if (const auto host = host_of_setting(place.url); host && is_secret_name(name)) hosts.push_back(*host);
    if (name == "_authToken" || name == "npmAuthToken" || name == "token" || name == "password") {
      take(item.text, Form::token, place);
    } else if (name == "_auth" || name == "npmAuthIdent") {
      take(item.text, item.text.find(':') != std::string::npos ? Form::login : Form::encoded_login, place);
    } else if (name == "_password") {
      take(item.text, Form::encoded_password, place);
    } else {
      take_url_logins(item.text, way);
    }
  }
}

void SettingsSecrets::take_agent_headers(SettingsNode& settings, std::string_view file) {
  take_from_server_table(settings, std::string(file));
  if (!settings["env"].has("ANTHROPIC_CUSTOM_HEADERS")) return;
  std::string& text = settings.make("env").make("ANTHROPIC_CUSTOM_HEADERS", SettingsNode::Type::text).text;
  const std::string url(inside_.get("ANTHROPIC_BASE_URL").value_or("https://api.anthropic.com"));
  Words lines;
  for (const std::string_view line : split(text, '\n')) {
    const std::string name(without_padding(line.substr(0, line.find(':'))));
    std::string value(without_padding(line.substr(line.find(':') + 1)));
    if (is_named_secret(name, value) || holds_secret(value)) take_header(value, {url, name, name});
    lines.push_back(line.find(':') == std::string_view::npos ? std::string(line)
                                                             : fmt::format("{}: {}", name, value));
  }
  text = join(lines, "\n");
}

void SettingsSecrets::take_from_server_table(SettingsNode& table, const std::string& keys) {
  const std::string url = address_in(table, server_keys);
  for (SettingsNode& item : table.items) {
    const std::string way = keys + "/" + item.key;
    if (item.key == "bearer_token_env_var") {
      take_variable(item.text, {url, "Authorization", way});
    } else if (item.key == "bearer_token") {
      take(item.text, Form::token, {url, "Authorization", way});
    } else if (item.key == "env_http_headers") {
      for (const SettingsNode& header : item.items) take_variable(header.text, {url, header.key, way});
    } else if (is_table_of_headers(item.key)) {
      for (SettingsNode& header : item.items)
        take_header(header.text, {url, header.key, way + "/" + header.key});
    } else if (item.type == SettingsNode::Type::table) {
      take_from_server_table(item, way);
    }
  }
}

void SettingsSecrets::take_header(std::string& value, const Place& place) {
  constexpr size_t shortest_unusual = 20;
  if (is_secret_reference(value) || is_named_secret(place.header, value) ||
      value.size() >= shortest_unusual || looks_random(value, shortest_generated_value)) {
    if (!is_harmless_header(place.header)) take(value, Form::token, place);
  } else if (const std::string stand_in = stand_in_for(place.keys); value.size() >= shortest_real_secret &&
                                                                    !is_harmless_header(place.header) &&
                                                                    add(place, value, stand_in)) {
    // A region or a list of tools, say, which must not be masked in replies.
    credentials.back().format = std::exchange(credentials.back().secret, "");
    value = stand_in;
  }
}

void SettingsSecrets::take_url_logins(std::string& text, const std::string& keys) {
  constexpr std::string_view scheme = "https://";
  size_t count = 0;
  for (size_t at = 0; (at = text.find(scheme, at)) != std::string::npos; at += scheme.size()) {
    const std::string address = text.substr(at, text.find_first_of(" \t\n\"',|", at) - at);
    const Url url = Url::split(address);
    if (!url.login) continue;
    std::string login(*url.login);
    if (take_login(login, {address, "Authorization", fmt::format("{}/{}", keys, ++count)}, true))
      text.replace(at + scheme.size(), url.login->size(), login);
  }
}

// `text` keeps its quotes, and a word such as Bearer.
void SettingsSecrets::take(std::string& text, Form form, const Place& place) {
  std::string_view written = unquoted(text);
  const size_t space = written.find(' ');
  const std::string scheme = ascii_lower(written.substr(0, space));
  if (space != std::string_view::npos && (scheme == "bearer" || scheme == "basic" || scheme == "token"))
    written.remove_prefix(space + 1);
  if (is_secret_reference(written)) return take_variable(variable_named_by(written), place);
  if (scheme == "basic" && from_base64(written).find(':') != std::string::npos) form = Form::encoded_login;

  const bool is_encoded = form == Form::encoded_login || form == Form::encoded_password;
  std::string value = is_encoded ? from_base64(written) : std::string(written);
  const bool is_login = form == Form::login || form == Form::encoded_login;
  if (is_login ? take_login(value, place, false) : take_value(value, place))
    text.replace(written.data() - text.data(), written.size(), is_encoded ? to_base64(value) : value);
}

// Of USER:PASSWORD, the part that is the secret. Some services take a token as the user.
bool SettingsSecrets::take_login(std::string& login, const Place& place, bool is_in_url) {
  constexpr size_t shortest_token = 20;
  const size_t colon = std::min(login.find(':'), login.size());
  const std::string user = login.substr(0, colon), password = login.substr(std::min(colon + 1, login.size()));
  const bool user_is_token = password.empty() || password == "x-oauth-basic";
  const bool may_be_token =
      holds_secret(user) || (looks_random(user, shortest_token) && user.size() > password.size());
  if (!user_is_token && may_be_token) return false;
  std::string value = user_is_token ? user : password;
  if (is_secret_reference(value)) {
    take_variable(variable_named_by(value), place);
    return false;
  }
  // A mere name would be masked in the registry's replies.
  if (user_is_token && user.size() < shortest_generated_value) return false;
  if (is_in_url) value = percent_decoded(value);
  if (!take_value(value, place)) return false;
  login = user_is_token ? value + login.substr(colon) : user + ":" + value;
  return true;
}

bool SettingsSecrets::take_value(std::string& value, const Place& place) {
  const std::string stand_in = stand_in_for(place.keys);
  // A client would put a variable's value there.
  if (value.find("${") != std::string::npos || !add(place, value, stand_in)) return false;
  value = stand_in;
  return true;
}

void SettingsSecrets::take_variable(std::string_view name, const Place& place) {
  const auto present = inside_.get(name);
  // A policy's entry says all there is to say about where its variable goes.
  if (name.empty() || (present && !is_placeholder(*present)) || sources_.is_passed(name) ||
      std::ranges::count(sources_.rules, name, &CredentialRule::env) > 0)
    return;
  const std::string stand_in = present ? std::string(*present) : stand_in_for(name);
  if (add(place, given_.get(name).value_or(""), stand_in)) variables.set(name, stand_in);
}

bool SettingsSecrets::add(const Place& place, std::string_view secret, const std::string& stand_in) {
  const auto host = host_of_setting(place.url);
  const auto value = clean_secret(secret);
  if (!host || !value || is_placeholder(*value)) return false;
  hosts.push_back(*host);
  credentials.push_back(
      {.secret = *value, .hosts = {*host}, .header = place.header, .format = "", .stand_in = stand_in});
  return true;
}

}  // namespace execgate
