#include "engine/hosts/resolver_settings.hpp"

#include <charconv>

#include "engine/wire/host_name.hpp"

namespace execgate {
namespace {

void apply_resolver_line(std::string line, ResolverSettings& settings) {
  std::ranges::replace_if(line, [](char c) { return c == '\t' || c == '\r'; }, ' ');
  const auto words = split(std::string_view(line).substr(0, line.find_first_of("#;")), ' ');
  if (words.size() < 2) return;
  const auto values = std::span(words).subspan(1);
  if (words[0] == "nameserver") {
    if (const auto address = Address::parse(values[0])) settings.servers.push_back(*address);
  } else if (words[0] == "search" || words[0] == "domain") {
    settings.search.domains.clear();
    for (const std::string_view domain : values.first(words[0] == "domain" ? 1 : values.size())) {
      if (auto name = canonical_name(domain)) settings.search.domains.push_back(std::move(*name));
    }
  } else if (words[0] == "options") {
    constexpr std::string_view option = "ndots:";
    constexpr size_t max_ndots = 15;
    for (const std::string_view value : values) {
      if (value.starts_with(option))
        std::from_chars(value.begin() + option.size(), value.end(), settings.search.ndots);
    }
    settings.search.ndots = std::min(settings.search.ndots, max_ndots);
  }
}

}  // namespace

ResolverSettings ResolverSettings::parse(std::string_view file, const Environment& environment,
                                         std::string_view host_name) {
  ResolverSettings settings;
  if (const size_t dot = host_name.find('.'); dot != std::string_view::npos) {
    apply_resolver_line(std::string("domain ").append(host_name.substr(dot + 1)), settings);
  }
  for (const std::string_view line : split(file, '\n')) apply_resolver_line(std::string(line), settings);
  apply_resolver_line(std::string("search ").append(environment.get("LOCALDOMAIN").value_or("")), settings);
  apply_resolver_line(std::string("options ").append(environment.get("RES_OPTIONS").value_or("")), settings);
  if (settings.servers.empty()) settings.servers = {Address::loopback(true)};
  return settings;
}

}  // namespace execgate
