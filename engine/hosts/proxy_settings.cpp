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

std::string authorization_header(std::string_view login) {
  const std::string whole = percent_decoded(login) + (login.find(':') == std::string_view::npos ? ":" : "");
  return fmt::format("Proxy-Authorization: Basic {}\r\n", to_base64(whole));
}

// An error never repeats the value, which may hold a password.
Result<std::optional<Proxy>> parse_proxy(const Variable& variable, bool tunnels) {
  constexpr uint16_t http_port = 80;
  if (variable.value.empty()) return std::nullopt;
  const Url url = Url::split_server(variable.value);
  if (!url.scheme.empty() && !url.has_scheme("http")) {
    return fail("{}: only an http:// proxy can be the upstream; unset it to connect directly", variable.name);
  }
  Proxy proxy{{}, url.login ? authorization_header(*url.login) : "", tunnels};
  const auto server = Destination::parse(url.authority);
  if (!server) return fail("{}: {}", variable.name, server.error().message);
  proxy.server = *server;
  if (proxy.server.port == 0) proxy.server.port = http_port;
  return proxy;
}

}  // namespace

void ProxySettings::remove_variables(Environment& environment) {
  for (const auto* name :
       {"all_proxy", "ALL_PROXY", "https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"}) {
    environment.unset(name);
  }
}

Result<ProxySettings> ProxySettings::read(const Environment& environment) {
  const auto all = read_variable(environment, "all_proxy", "ALL_PROXY");
  const auto secure = read_variable(environment, "https_proxy", "HTTPS_PROXY");
  const auto plain = read_variable(environment, "http_proxy", "HTTP_PROXY");
  auto exceptions = read_variable(environment, "no_proxy", "NO_PROXY").value;

  ProxySettings settings;
  const Variable& general = secure.value.empty() ? all : secure;
  settings.secure_ = TRY(parse_proxy(general, true));
  // Few proxies tunnel to port 80, but all take plain requests.
  settings.plain_ = TRY(parse_proxy(plain.value.empty() ? general : plain, false));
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
