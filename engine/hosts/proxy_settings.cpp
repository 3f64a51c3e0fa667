#include "engine/hosts/proxy_settings.hpp"

#include "engine/base/base64.hpp"
#include "engine/wire/url.hpp"

namespace execgate {
namespace {

struct Variable {
  std::string_view name;
  std::string value;
};

// As for curl, the lower-case spelling wins.
Variable read_variable(const Environment& environment, std::string_view lower, std::string_view upper) {
  Variable variable;
  for (const auto name : {upper, lower}) {
    if (const auto value = environment.get(name); value && !value->empty())
      variable = {name, std::string(*value)};
  }
  return variable;
}

constexpr const char* proxy_variables[] = {"all_proxy",   "ALL_PROXY",  "https_proxy",
                                           "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"};

// Those for tunnels and for plain requests. Few proxies tunnel to port 80, but all take plain requests.
std::pair<Variable, Variable> chosen_variables(const Environment& environment) {
  Variable general = read_variable(environment, "https_proxy", "HTTPS_PROXY");
  if (general.value.empty()) general = read_variable(environment, "all_proxy", "ALL_PROXY");
  const Variable plain = read_variable(environment, "http_proxy", "HTTP_PROXY");
  return {general, plain.value.empty() ? general : plain};
}

std::string authorization_in(const Variable& variable) {
  const auto login = Url::split_server(variable.value).login;
  if (!login) return "";
  return "Basic " +
         to_base64(percent_decoded(*login) + (login->find(':') == std::string_view::npos ? ":" : ""));
}

// An error never repeats the value, which may hold a password.
Result<std::optional<Proxy>> parse_proxy(const Variable& variable, bool tunnels) {
  constexpr uint16_t http_port = 80;
  if (variable.value.empty()) return std::nullopt;
  const Url url = Url::split_server(variable.value);
  if (!url.scheme.empty() && !url.has_scheme("http")) {
    return fail("{}: only an http:// proxy can be the upstream; unset it to connect directly", variable.name);
  }
  Proxy proxy{{}, tunnels};
  const auto server = Destination::parse(url.authority);
  if (!server) return fail("{}: {}", variable.name, server.error().message);
  proxy.server = *server;
  if (proxy.server.port == 0) proxy.server.port = http_port;
  return proxy;
}

}  // namespace

void ProxySettings::remove_variables(Environment& environment) {
  for (const char* name : proxy_variables) environment.unset(name);
}

std::pair<std::string, std::string> ProxySettings::take_logins(Environment& environment) {
  const auto [general, plain] = chosen_variables(environment);
  for (const char* name : proxy_variables) {
    const Url url = Url::split_server(environment.get(name).value_or(""));
    if (url.login)
      environment.set(name, fmt::format("{}://{}", url.scheme.empty() ? "http" : url.scheme, url.authority));
  }
  return {authorization_in(general), authorization_in(plain)};
}

Result<ProxySettings> ProxySettings::read(const Environment& environment) {
  const auto [general, plain] = chosen_variables(environment);
  auto exceptions = read_variable(environment, "no_proxy", "NO_PROXY").value;

  ProxySettings settings;
  settings.secure_ = TRY(parse_proxy(general, true));
  settings.plain_ = TRY(parse_proxy(plain, false));
  std::ranges::replace(exceptions, ' ', ',');
  for (const auto exception : split(exceptions, ',')) settings.add_exception(exception);
  return settings;
}

// Like the clients that read NO_PROXY, this passes over an entry that it does not understand.
void ProxySettings::add_exception(std::string_view text) {
  if (text.starts_with("*.")) text.remove_prefix(1);
  if (text.starts_with('.')) text.remove_prefix(1);
  auto rule = HostRule::parse(text == "*" ? "**" : text);
  if (!rule) return;
  exceptions_.push_back(*rule);
  if (rule->kind != HostRule::Kind::name) return;
  rule->kind = HostRule::Kind::any_depth_below;
  exceptions_.push_back(*rule);
}

const Proxy* ProxySettings::proxy_for(const Destination& destination) const {
  const auto& proxy = destination.port == 80 ? plain_ : secure_;
  const bool nearby =
      destination.name.empty() ? destination.address.is_nearby() : is_localhost(destination.name);
  const auto excepts = [&](const HostRule& rule) { return rule.matches(destination); };
  return !proxy || nearby || std::ranges::any_of(exceptions_, excepts) ? nullptr : &*proxy;
}

}  // namespace execgate
