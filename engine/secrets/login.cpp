#include "engine/secrets/login.hpp"

#include <algorithm>

#include "engine/data/services.hpp"

namespace execgate {
namespace {

bool is_real_token(const JsonValue* value) {
  return value != nullptr && value->type == JsonValue::Type::string && !value->text.empty() &&
         placeholder_in(value->text).empty();
}

// Clients read the claims of a JSON Web Token. Without its signature it opens nothing.
std::string with_claims_of(std::string_view token, const std::string& stand_in) {
  const bool is_signed = token.starts_with("eyJ") && std::ranges::count(token, '.') == 2;
  return is_signed ? std::string(token.substr(0, token.rfind('.') + 1)) + stand_in : stand_in;
}

Credential login_credential(std::string_view provider, const Words& hosts, std::string_view header,
                            std::string_view format) {
  Credential credential{
      "", {}, std::string(header), std::string(format), {}, std::string(provider), Credential::Source::login};
  credential.stand_in = fmt::format("{}{}_", access_stand_in, provider);
  for (const std::string& host : hosts) credential.hosts.push_back(https_host(host));
  return credential;
}

Words words_in(std::string_view list) {
  const auto words = split(list, ' ');
  return {words.begin(), words.end()};
}

}  // namespace

std::string login_name(std::string_view provider, uint64_t random) {
  return fmt::format("{}_{}", provider, as_letters(random));
}

bool is_login_name(std::string_view name) {
  constexpr size_t longest = 64;
  return name.size() <= longest && std::ranges::count(name, '_') == 1 &&
         std::ranges::all_of(name, [](char c) { return (c >= 'a' && c <= 'z') || c == '_' || c == '-'; });
}

std::string_view provider_of_login(std::string_view name) {
  return name.substr(0, name.find('_'));
}

std::string_view login_named_in(std::string_view text) {
  const std::string_view found = placeholder_in(text);
  for (const std::string_view start : {access_stand_in, refresh_stand_in}) {
    if (found.starts_with(start) && is_login_name(found.substr(start.size())))
      return found.substr(start.size());
  }
  return "";
}

const LoginProvider* login_provider_of(std::string_view agent) {
  for (const LoginProvider& provider : login_providers) {
    if (std::ranges::count(split(provider.agents, ' '), agent) > 0) return &provider;
  }
  return nullptr;
}

std::vector<Credential> login_credentials(const LoginProvider& provider, const Words& stored,
                                          const SecretSources& sources) {
  std::vector<Credential> credentials{
      login_credential(provider.name, words_in(provider.hosts), "Authorization", "Bearer %s"),
      login_credential(provider.name, words_in(provider.token_hosts), "", "")};
  const auto has_login = [&](std::string_view name) {
    return std::ranges::count(stored, name, provider_of_login) > 0;
  };
  for (const Service& service : known_services()) {
    if (has_login(service.name) && service.place_variables.empty())
      credentials.push_back(
          login_credential(service.name, service.hosts_in({}), service.header, service.format));
  }
  for (Credential& credential : credentials) {
    const std::string& host = credential.hosts[0].name;
    if (!credential.header.empty() && has_login(credential.name) && !sources.passes_key_for(host))
      credential.exclusive_at = {{HostRule::Kind::name, host}};
  }
  return credentials;
}

LoginTokens TokenRemover::remove_from(const JsonValue& object, std::string_view name) {
  LoginTokens tokens;
  for (const JsonValue& member : object.items) {
    const std::string& key = member.key;
    if (!is_real_token(&member)) continue;
    if (key == "access_token" || key == "accessToken" || key == "access") {
      tokens.access = member.text;
      replace(member, with_claims_of(member.text, fmt::format("{}{}", access_stand_in, name)));
    } else if (key == "refresh_token" || key == "refreshToken" || key == "refresh") {
      tokens.refresh = member.text;
      replace(member, fmt::format("{}{}", refresh_stand_in, name));
    } else if (key.ends_with("_token") || key.ends_with("_key") || key.ends_with("_secret")) {
      // The id token above all, which a provider trades for a lasting key. The suffix suits base64.
      replace(member, with_claims_of(member.text, fmt::format("{}-id", placeholder)));
    }
  }
  return tokens;
}

void TokenRemover::replace(const JsonValue& value, std::string_view stand_in) {
  changes_[value.begin] = {value.end, json_string(stand_in)};
}

std::string TokenRemover::result() const {
  std::string text;
  size_t copied = 0;
  for (const auto& [begin, change] : changes_) {
    text.append(text_.substr(copied, begin - copied)).append(change.second);
    copied = change.first;
  }
  return text.append(text_.substr(copied));
}

EmptiedLoginFile empty_login_file(const std::string& text, const LoginProvider& provider,
                                  const std::function<uint64_t()>& random) {
  const auto document = JsonDocument::parse("", text);
  if (!document) return {text};
  const JsonValue& root = document->root;
  TokenRemover remover(text);
  EmptiedLoginFile file;
  // Where Gemini CLI, Claude Code, Codex and opencode keep them.
  for (const JsonValue* object :
       {&root, root.find("claudeAiOauth"), root.find("tokens"), root.find("openai")}) {
    const std::string name = login_name(provider.name, random());
    LoginTokens tokens = object != nullptr ? remover.remove_from(*object, name) : LoginTokens{};
    if (!tokens.access.empty() || !tokens.refresh.empty()) file.logins[name] = std::move(tokens);
  }
  for (const JsonValue& member : root.items) {
    const Service* service = find_service(member.key);
    const JsonValue* key = member.type == JsonValue::Type::object ? member.find("key") : &member;
    if (service == nullptr || !service->place_variables.empty() || !is_real_token(key)) continue;
    const std::string name = login_name(service->name, random());
    file.logins[name] = {key->text};
    remover.replace(*key, fmt::format("{}{}", access_stand_in, name));
  }
  file.text = remover.result();
  return file;
}

}  // namespace execgate
