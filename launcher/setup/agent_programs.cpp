#include "launcher/setup/agent_programs.hpp"

#include "engine/data/usual_places.hpp"
#include "engine/secrets/secret_spotting.hpp"

namespace execgate {
namespace {

constexpr int max_project_height = 3;

bool is_script(std::string_view name) {
  const auto is_suffix = [&](std::string_view suffix) { return name.ends_with(suffix); };
  return std::ranges::any_of(usual_places::library_suffixes, is_suffix) || name.ends_with(".ts");
}

// Going by the name alone.
bool is_rule_file(std::string_view name) {
  return std::ranges::any_of(
             split("pattern rule block deny allow polic forbid protect guard", ' '),
             [&](std::string_view word) { return name.find(word) != std::string_view::npos; }) &&
         !name.starts_with('.') && !is_secret_name(name);
}

bool is_project(const std::string& folder) {
  return std::ranges::any_of(std::array{"/package.json", "/pyproject.toml"},
                             [&](const char* mark) { return ::access((folder + mark).c_str(), F_OK) == 0; });
}

// Not its history, nor the files where a project keeps its own secrets.
void grant_project(HomeSetup& home, const std::string& folder) {
  for (const std::string& name : list_folder(folder).value_or(Words{})) {
    const std::string path = path_in(folder, name);
    const bool is_private =
        name.starts_with('.') || name.ends_with(".env") || (is_secret_name(name) && !is_script(name));
    if (name == ".venv") grant_program(home.plan, path + "/bin/python");
    if (!is_private && is_within(locate(path).real, folder)) home.plan.grant_reading(path);
  }
}

}  // namespace

bool is_program_or_script(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         ((status.st_mode & S_IXUSR) != 0 || is_script(path));
}

Words data_files_of(const std::string& script) {
  const std::string text = read_plain_file(script).value_or("");
  const std::string folder(folder_of(script));
  Words files;
  for (const std::string& name : list_folder(folder).value_or(Words{})) {
    if (!is_rule_file(name) || text.find(name) == std::string::npos) continue;
    const auto content = read_plain_file(path_in(folder, name));
    if (content && redacted(*content, TextKind::setting) == *content) files.push_back(path_in(folder, name));
  }
  return files;
}

bool grant_named_program(HomeSetup& home, const std::string& path, bool follows_folder_flag) {
  const std::string real = home.source(path);
  if (real.empty() || home.is_writable(real)) return false;
  if (follows_folder_flag && is_project(real) && !is_within(home.plan.home, real)) grant_project(home, real);
  if (!is_program_or_script(real)) return false;
  const bool was_readable = home.plan.rules.may_read(real);
  grant_program(home.plan, path);
  home.plan.grant_reading(path);
  if (was_readable) return true;

  std::string folder(folder_of(real));
  if (is_within(home.plan.home, folder)) return true;
  for (const std::string& name : list_folder(folder).value_or(Words{})) {
    if (!name.starts_with('.') && is_script(name) && !is_secret_name(name))
      home.plan.grant_reading(path_in(folder, name));
  }
  for (const std::string& file : data_files_of(real)) home.plan.grant_reading(file);
  for (int height = 0; height < max_project_height && !is_within(home.plan.home, folder);
       ++height, folder = std::string(folder_of(folder))) {
    if (!is_project(folder)) continue;
    grant_project(home, folder);
    break;
  }
  return true;
}

void grant_linked_skills(HomeSetup& home, const std::string& store) {
  for (const std::string& name : list_folder(store).value_or(Words{})) {
    const std::string skill = path_in(store, name);
    const std::string text = home.source(skill + "/SKILL.md");
    if (!text.ends_with(".md")) continue;
    home.plan.grant_reading(skill);
    home.plan.grant_reading(skill + "/SKILL.md");
  }
}

Words grant_instructions_above(HomeSetup& home, const Words& names) {
  Words granted;
  for (std::string_view folder = home.request.loaded.workspace; folder != "/" && !names.empty();) {
    folder = folder_of(folder);
    for (const std::string& name : names) {
      // That is the user's own state folder.
      if (folder == home.plan.home && name.starts_with('.')) continue;
      for (const std::string& path : paths_matching(path_in(folder, name))) {
        if (home.source(path).ends_with(".md") && home.plan.grant_reading(path)) granted.push_back(path);
      }
    }
  }
  return granted;
}

}  // namespace execgate
