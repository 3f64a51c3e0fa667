#include "engine/commands/hosts.hpp"

#include <algorithm>

#include "engine/commands/invocation.hpp"
#include "engine/wire/url.hpp"

namespace execgate {
namespace {

bool holds_only(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || punctuation.find(c) != std::string_view::npos;
  });
}

// Empty where every port is meant. Plain HTTP mostly redirects to HTTPS.
Words usual_ports(std::string_view scheme) {
  if (scheme.ends_with("https") || scheme == "wss") return {"443"};
  if (scheme.ends_with("http") || scheme == "ws") return {"80", "443"};
  if (scheme.ends_with("ssh") || scheme == "sftp" || scheme == "scp") return {"22"};
  return {};
}

void add_host(std::string_view text, Words ports, Words& hosts) {
  const Url url = Url::split(text);
  const std::string host = ascii_lower(url.host());
  const std::string_view port = url.port();
  if (!holds_only(host, host.starts_with('[') ? "[]:." : "-._")) return;
  if (!port.empty() && port.find_first_not_of("0123456789") == std::string_view::npos)
    ports = {std::string(port)};
  if (ports.empty()) hosts.emplace_back(host);
  for (const auto& each : ports) hosts.push_back(std::string(host).append(":").append(each));
}

// `user@host:path`, as git, scp and rsync take it.
bool is_remote_path(std::string_view text) {
  const auto before = text.substr(0, text.find(':'));
  return before.size() < text.size() && before.find('@') != std::string_view::npos &&
         holds_only(before, "-._@");
}

}  // namespace

std::string without_scheme_and_user(std::string_view text, bool may_lack_scheme) {
  const Url url = Url::split(text);
  return url.scheme.empty() && !may_lack_scheme ? std::string(text)
                                                : ascii_lower(url.authority).append(url.rest);
}

std::string without_port(std::string_view bare_url) {
  const Url url = Url::split(bare_url);
  std::string_view host = url.host();
  if (host.ends_with('.')) host.remove_suffix(1);
  return std::string(host).append(url.rest);
}

Words hosts_in_arguments(const Tool& tool, Args arguments) {
  Words hosts;
  for (std::string_view text : arguments) {
    if (text.starts_with("--")) text.remove_prefix(text.find('=') + 1);
    if (const auto scheme = Url::split(text).scheme; !scheme.empty()) {
      add_host(text, usual_ports(scheme), hosts);
    } else if (is_remote_path(text)) {
      add_host(text.substr(0, text.find(':')), {"22"}, hosts);
    }
  }
  if (tool.is(ToolEntry::hosts)) {
    const bool only_first = tool.is(ToolEntry::options_first);
    for (const Operand& operand : Invocation::parse(tool, arguments).operands) {
      const bool is_number = operand.text.find_first_not_of("0123456789") == std::string::npos;
      if (Url::split(operand.text).scheme.empty() && !is_number) add_host(operand.text, {}, hosts);
      if (only_first && !operand.doubtful) break;
    }
  }
  std::ranges::sort(hosts);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  return hosts;
}

}  // namespace execgate
