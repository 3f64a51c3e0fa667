#include "engine/policy/profile_file.hpp"

#include <algorithm>

#include "engine/base/json_document.hpp"
#include "engine/data/services.hpp"
#include "engine/hosts/host_rule.hpp"

namespace execgate {
namespace {

bool is_plain_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_';
  });
}

bool is_relative_path(std::string_view path) {
  const auto names = split(path, '/');
  return !names.empty() && !path.starts_with('/') && !path.ends_with('/') &&
         std::ranges::count(names, "..") + std::ranges::count(names, ".") == 0;
}

struct ProfileKey {
  std::string_view name;
  std::string* text;
  Words* list;
  std::string_view takes;
  bool (*is_valid)(std::string_view);
};

Result<> read_profile_key(const JsonDocument& document, const JsonValue& value, const ProfileKey& key) {
  const bool is_list = value.type == JsonValue::Type::list;
  if (is_list != (key.list != nullptr))
    return document.error_at(value.begin, fmt::format("{} takes {}", key.name, key.takes));
  for (const JsonValue& item : is_list ? std::span(value.items) : std::span(&value, 1)) {
    if (item.type != JsonValue::Type::string || !key.is_valid(item.text))
      return document.error_at(item.begin, fmt::format("{} takes {}", key.name, key.takes));
    (is_list ? key.list->emplace_back() : *key.text) = item.text;
  }
  return {};
}

}  // namespace

Result<Profile> parse_profile(std::string_view path, std::string_view text) {
  const JsonDocument document = TRY(JsonDocument::parse(path, text));
  Profile profile{.name = std::string(base_name(path).substr(0, base_name(path).rfind('.'))),
                  .is_users = true};
  if (!is_plain_name(profile.name) || find_profile(profile.name) != nullptr)
    return document.error_at(0,
                             "the file needs a name of letters, digits and dashes that no other agent has");
  if (document.root.type != JsonValue::Type::object) return document.error_at(0, "a profile is an object");
  StateFolder state;
  constexpr std::string_view paths = "a list of paths in the state folder";
  const ProfileKey keys[] = {
      {"programs", nullptr, &profile.programs, "a list of names",
       [](std::string_view name) { return !name.empty(); }},
      {"modelHosts", nullptr, &profile.model_hosts, "a list of hosts",
       [](std::string_view host) { return HostRule::parse(host).has_value(); }},
      {"credentialService", &profile.credential_service, nullptr, "a known service",
       [](std::string_view name) { return find_service(name) != nullptr; }},
      {"environment", nullptr, &profile.environment, "a list of NAME=value",
       [](std::string_view entry) {
         return entry.find('=') != std::string_view::npos && is_plain_name(entry.substr(0, entry.find('=')));
       }},
      {"stateFolder", &state.usual_place, nullptr, "a path below the home folder, such as .agent",
       is_relative_path},
      {"stateVariable", &state.variable, nullptr, "a variable's name",
       [](std::string_view name) {
         return is_plain_name(name) && !name.starts_with("XDG_") && name != "HOME";
       }},
      {"settings", nullptr, &state.settings, paths, is_relative_path},
      {"serviceFiles", nullptr, &state.service_files, paths, is_relative_path},
      {"instructions", nullptr, &state.instructions, paths, is_relative_path},
      {"logins", nullptr, &state.logins, "a list of file names",
       [](std::string_view name) { return is_relative_path(name) && base_name(name) == name; }},
      {"skills", &state.skills, nullptr, "a path in the state folder", is_relative_path}};
  const auto* folder_key = std::ranges::find(keys, "stateFolder", &ProfileKey::name);
  for (const JsonValue& value : document.root.items) {
    const auto* key = std::ranges::find(keys, value.key, &ProfileKey::name);
    if (key == std::end(keys)) return document.error_at(value.key_begin, "unknown key " + excerpt(value.key));
    TRY(read_profile_key(document, value, *key));
    if (key > folder_key && document.root.find(folder_key->name) == nullptr)
      return document.error_at(value.key_begin, value.key + " needs stateFolder");
  }
  if (!state.usual_place.empty()) profile.state.push_back(std::move(state));
  return profile;
}

}  // namespace execgate
