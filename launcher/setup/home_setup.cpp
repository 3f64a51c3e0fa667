#include "launcher/setup/home_setup.hpp"

#include "engine/commands/pattern.hpp"
#include "engine/data/home_places.hpp"
#include "engine/wire/url.hpp"

namespace execgate {

std::string HomeSetup::inside(std::string_view own) const {
  const std::string& top = plan.replaces_home ? plan.home : plan.private_home;
  return own.empty() ? top : path_in(top, own);
}

std::string HomeSetup::expand_home(std::string_view path) const {
  for (const std::string_view start : {"~", "$HOME", "${HOME}", "${user.home}", "%d"}) {
    if (is_within(path, start)) return plan.home + std::string(path.substr(start.size()));
  }
  return is_within(path, request.places.home)
             ? plan.home + std::string(path.substr(request.places.home.size()))
             : std::string(path);
}

std::optional<std::string_view> HomeSetup::given_variable(std::string_view name) const {
  if (!name.starts_with("npm_")) return request.environment.get(name);
  for (const std::string& entry : request.environment.entries()) {
    if (equal_but_for_case(Environment::name_of(entry), name)) return Environment::value_of(entry);
  }
  return std::nullopt;
}

void HomeSetup::set_variable(std::string_view name, const std::optional<std::string>& value) const {
  for (const std::string& entry : request.environment.entries()) {
    if (name.starts_with("npm_") && equal_but_for_case(Environment::name_of(entry), name))
      variables.unset(Environment::name_of(entry));
  }
  value ? variables.set(name, *value) : variables.unset(name);
}

HomePlace HomeSetup::place(std::string_view path) const {
  if (!path.starts_with('$')) return {path_in(plan.home, path), std::string(path)};
  const std::string_view name = path.substr(1, path.find('/') - 1);
  const auto& variable = *std::ranges::find(home_places::variables, name, &home_places::Variable::name);
  HomePlace found = place(variable.usual_path);
  const auto given = given_variable(name);
  std::string value = expand_home(given ? *given : moved.get(name).value_or(""));
  value.erase(std::min(value.find(':'), value.size()));  // GOPATH is a list
  if (value.starts_with('/')) found.users = clean_path(value);
  if (value.starts_with('/') && given && found.users != plan.home && is_within(found.users, plan.home))
    found.own = found.users.substr(plan.home.size() + 1);
  const std::string_view rest = path.substr(name.size() + 1);
  found.users += rest;
  if (!found.own.empty()) found.own += rest;
  const bool is_usable =
      variable.reading_suffices ? plan.rules.may_read(found.users) : is_writable(found.users);
  if (given && value.starts_with('/') && is_usable) found.own.clear();
  return found;
}

HomePlace HomeSetup::file_place(std::string_view path) const {
  HomePlace found = place(path);
  const std::string usual = path_in(plan.home, found.own);
  if (plan.rules.may_read(usual) || plan.links.contains(usual)) found.own.clear();
  return found;
}

std::string HomeSetup::source(const std::string& path) const {
  if (::access(path.c_str(), F_OK) != 0) return "";
  const Location found = locate(path);
  return found.exists && !plan.is_forgeable(found) && plan.rules.hiding(found.real) == nullptr ? found.real
                                                                                               : "";
}

void report_removed_secrets(const std::string& path, const Words& removed) {
  if (removed.empty()) return;
  report(fmt::format("the sandbox's copy of {} lacks these secrets: {}", shell_quoted(path),
                     printable(join(removed, ", "))));
}

void report_not_carried(const std::string& path, const Error& cause) {
  report(fmt::format("warning: {}: {}; the sandbox goes without it", shell_quoted(path),
                     printable(cause.message)));
}

}  // namespace execgate
