#include "launcher/state/agent_files.hpp"

#include <fnmatch.h>

#include "launcher/base/io.hpp"
#include "launcher/base/location.hpp"

namespace execgate {

Words paths_matching(const std::string& pattern) {
  const std::string glob(base_name(pattern));
  if (glob.find_first_of("*?") == std::string::npos) return {pattern};
  Words paths;
  for (const std::string& name : list_folder(std::string(folder_of(pattern))).value_or(Words{})) {
    if (::fnmatch(glob.c_str(), name.c_str(), FNM_PERIOD) == 0)
      paths.push_back(path_in(folder_of(pattern), name));
  }
  std::ranges::sort(paths);
  return paths;
}

std::string users_agent_folder(const StateFolder& state, const Places& places,
                               const Environment& environment) {
  const std::string_view moved = environment.get(state.variable).value_or("");
  if (moved.empty()) return path_in(places.home, state.usual_place);
  const std::string top =
      path_in(real_path(".").value_or("/"), moved.substr(0, moved.find_last_not_of('/') + 1));
  return state.subfolder.empty() ? top : path_in(top, state.subfolder);
}

std::string users_agent_file(const StateFolder& state, std::string_view name, const Places& places,
                             const Environment& environment) {
  const std::string folder = users_agent_folder(state, places, environment);
  const bool is_beside = name.starts_with("../") && environment.get(state.variable).value_or("").empty();
  return path_in(is_beside ? folder_of(folder) : folder, name.starts_with("../") ? name.substr(3) : name);
}

Result<SettingsNode> read_agent_settings(const std::string& path) {
  constexpr size_t max_size = 64 << 20;
  const auto file = open_file(path, O_RDONLY | O_NONBLOCK);
  if (!file && (file.error().code == ENOENT || file.error().code == ENOTDIR)) return SettingsNode{};
  if (!file) return Failure(file.error());
  return parse_settings(settings_format_of(path), TRY(read_all(file->get(), max_size)));
}

std::string shared_login_folder(const Places& places, const Profile& profile) {
  return places.sandbox + "/logins/" + profile.name;
}

}  // namespace execgate
