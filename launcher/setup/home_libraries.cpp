#include "engine/data/home_places.hpp"
#include "engine/settings/agent_settings.hpp"
#include "launcher/setup/agent_programs.hpp"

namespace execgate {
namespace {

// Python has one folder for a user's packages, which is now the sandbox's.
Result<> add_python_packages(HomeSetup& home) {
  const std::string base = path_in(home.plan.home, home.given_variable("PYTHONUSERBASE").value_or(".local"));
  for (const std::string& name : list_folder(base + "/lib").value_or(Words{})) {
    const std::string below = fmt::format("/lib/{}/site-packages", name);
    const std::string packages = name.starts_with("python") ? home.source(base + below) : "";
    if (packages.empty()) continue;
    home.plan.grant_reading(packages);
    TRY(home.files.write(fmt::format("{}{}/users.pth", home_places::install_prefix, below), "link",
                         fmt::format("import site; site.addsitedir({})\n", json_string(packages))));
  }
  return {};
}

// Not their folders whole, since ~/.gem also holds a login.
void add_gems(HomeSetup& home) {
  const std::string first(home.given_variable("GEM_HOME").value_or(""));
  // An empty last entry stands for the usual folders.
  const std::string path = fmt::format("{}:{}", first, home.given_variable("GEM_PATH").value_or(""));
  for (const std::string_view folder : split(path, ':')) {
    if (!folder.starts_with('/')) continue;
    for (const char* name : {"gems", "specifications", "extensions"})
      home.plan.grant_reading(path_in(folder, name));
  }
  if (!first.empty()) home.variables.set("GEM_PATH", path);
}

// node does not start without them. Editors' debuggers set this.
void add_node_preloads(HomeSetup& home) {
  const std::string options(home.given_variable("NODE_OPTIONS").value_or(""));
  for (const std::string& word : words_of_service({.shell_text = options})) {
    const std::string path = word.starts_with("--") ? word.substr(word.find('=') + 1) : word;
    if (path.starts_with('/')) grant_named_program(home, path, false);
  }
}

// mise starts no tool in a project that the user has not trusted. It keeps a link to each that is.
Result<> add_mise_trust(HomeSetup& home) {
  const HomePlace links = home.place("$XDG_STATE_HOME/mise/trusted-configs");
  const std::string& workspace = home.request.loaded.workspace;
  for (const std::string& name : links.own.empty() ? Words{} : list_folder(links.users).value_or(Words{})) {
    const auto trusted = read_link(path_in(links.users, name));
    if (trusted && (is_within(workspace, *trusted) || is_within(*trusted, workspace)))
      TRY(home.files.link(path_in(links.own, name), *trusted));
  }
  return {};
}

}  // namespace

Result<> show_users_libraries(HomeSetup& home) {
  add_gems(home);
  add_node_preloads(home);
  TRY(add_mise_trust(home));
  return add_python_packages(home);
}

}  // namespace execgate
