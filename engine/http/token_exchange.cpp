#include "engine/http/token_exchange.hpp"

#include <algorithm>

#include "engine/http/secret_mask.hpp"

namespace execgate {
namespace {

constexpr std::string_view no_lasting_key =
    "A login cannot be traded for an API key in the sandbox. To use a key, run `execgate secret set` "
    "outside.";

// Servers differ in how they read a path, so a word counts wherever it stands and however it is spelt.
bool path_has_word(const HttpHead& request, std::string_view word) {
  std::string path = ascii_lower(percent_decoded(percent_decoded(Url::split(request.target).path())));
  std::ranges::replace_if(path, [](char c) { return c < 'a' || c > 'z'; }, ' ');
  return (" " + path + " ").find(fmt::format(" {} ", word)) != std::string::npos;
}

// Where no server could take the path for another, which might keep or repeat a token, or give one out.
bool is_endpoint(const HttpHead& request, std::string_view end) {
  const std::string_view path = Url::split(request.target).path();
  return path == end || (path.ends_with(fmt::format("/oauth{}", end)) &&
                         path.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789/") == path.npos);
}

std::string form_decoded(std::string text) {
  std::ranges::replace(text, '+', ' ');
  return percent_decoded(text);
}

}  // namespace

Result<> check_login_use(const HttpHead& request, const Destination& host, std::string_view provider) {
  const auto* known = std::ranges::find(login_providers, provider, &LoginProvider::name);
  if (known == std::end(login_providers)) return {};
  if (path_has_word(request, "create api key")) return fail("{}", no_lasting_key);
  if (host.name == known->wide_host && Url::split(request.target).path() != known->only_path)
    return fail("At this host, the login is sent to {} only.", known->only_path);
  return {};
}

bool TokenExchange::is_one(const HttpHead& request, const Destination& host, const LoginProvider& provider) {
  if (std::ranges::count(split(provider.token_hosts, ' '), host.name) == 0) return false;
  // The model's host has other uses for these words.
  if (provider.hosts.starts_with(host.name) && !path_has_word(request, "oauth token")) return false;
  return path_has_word(request, "token") || path_has_word(request, "revoke");
}

Result<TokenExchange> TokenExchange::read(const HttpHead& request, std::string_view body,
                                          const LoginProvider& provider) {
  TokenExchange exchange;
  TRY(exchange.read_fields(request, body));
  const std::string_view grant = exchange.field("grant_type"), client = exchange.field("client_id");
  if (grant.ends_with("token-exchange") || !exchange.field("requested_token").empty())
    return fail("{}", no_lasting_key);

  const bool revokes = is_endpoint(request, "/revoke") || is_endpoint(request, "/token/revoke");
  exchange.token_field_ = revokes ? "token" : grant == "refresh_token" ? "refresh_token" : "assertion";
  const std::string_view token = exchange.field(exchange.token_field_);
  const std::string_view name = login_named_in(token);
  const bool is_kept = provider_of_login(name) == provider.name && exchange.token_field_ != "assertion";
  // A server may take either for the request's meaning.
  if ((!Url::split(request.target).query().empty() && (is_kept || !revokes)) ||
      (!token.empty() && !exchange.field("code").empty()))
    return fail("A request for a login's tokens must have no query, and not both a token and a code.");
  if (is_kept && !revokes && !is_endpoint(request, "/token"))
    return fail("A login's refresh token is sent only to its token endpoint.");
  const bool is_other_client = !provider.any_client.empty() && client.ends_with(provider.any_client) &&
                               !client.starts_with(provider.own_client);
  if (is_kept) {
    exchange.kind = revokes ? Kind::logout : Kind::refresh;
    exchange.login = name;
  } else if (!token.empty() || revokes || is_other_client) {
    exchange.kind = Kind::foreign;
  }
  return exchange;
}

// The body is read as its type says and written anew, so that the server sees the same fields.
Result<> TokenExchange::read_fields(const HttpHead& request, std::string_view body) {
  const auto types = request.values_of("Content-Type");
  const std::string type = types.size() == 1 ? ascii_lower(types[0]) : "";
  Failure unreadable = fail("A request for a login's tokens must be a form or a JSON object.");
  is_json_ = type.starts_with("application/json");
  if (body.empty()) return {};
  if (!request.values_of("Content-Encoding").empty()) return unreadable;
  if (is_json_) {
    const auto document = JsonDocument::parse("", body);
    if (!document || document->root.type != JsonValue::Type::object) return unreadable;
    for (const JsonValue& member : document->root.items)
      fields_.push_back(
          {member.key, member.text, std::string(body.substr(member.begin, member.end - member.begin))});
    return {};
  }
  if (!type.starts_with("application/x-www-form-urlencoded")) return unreadable;
  for (const std::string_view setting : split(body, '&')) {
    const std::string name = form_decoded(std::string(Environment::name_of(setting)));
    const std::string value = form_decoded(std::string(Environment::value_of(setting)));
    if (std::ranges::count(fields_, name, &Field::name) > 0) return unreadable;
    fields_.push_back({name, value, form_encoded(value)});
  }
  return {};
}

std::string_view TokenExchange::field(std::string_view name) const {
  const auto found = std::ranges::find(fields_, name, &Field::name);
  return found == fields_.end() ? std::string_view() : found->value;
}

std::string TokenExchange::body_with(const LoginTokens& tokens) const {
  const auto written = [&](std::string_view text) {
    return is_json_ ? json_string(text) : form_encoded(text);
  };
  const bool wants_refresh = placeholder_in(field(token_field_)).starts_with(refresh_stand_in);
  const std::string& token = wants_refresh ? tokens.refresh : tokens.access;
  Words parts;
  for (const Field& each : fields_) {
    const bool takes_it = each.name == token_field_ && !token.empty();
    parts.push_back(written(each.name) + (is_json_ ? ":" : "=") + (takes_it ? written(token) : each.written));
  }
  return is_json_ ? "{" + join(parts, ",") + "}" : join(parts, "&");
}

Result<std::string> TokenExchange::take_reply(std::string_view body, LoginTokens& tokens) const {
  const auto document = JsonDocument::parse("", body);
  if (!document || document->root.type != JsonValue::Type::object)
    return fail("it is not a JSON object, so its tokens could not be kept out of the sandbox");
  TokenRemover remover(body);
  const LoginTokens given = remover.remove_from(document->root, login);
  if (!given.access.empty()) tokens.access = TRY(clean_secret(given.access));
  if (!given.refresh.empty()) tokens.refresh = TRY(clean_secret(given.refresh));
  return remover.result();
}

}  // namespace execgate
