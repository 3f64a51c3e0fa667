#include <dirent.h>

#include <set>

#include "engine/data/usual_places.hpp"
#include "engine/settings/harmless_settings.hpp"
#include "launcher/base/io.hpp"
#include "launcher/setup/file_plan.hpp"

namespace execgate {
namespace {

bool is_program(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & 0111U) != 0;
}

bool is_self_contained(std::string_view folder) {
  return std::ranges::any_of(usual_places::self_contained,
                             [&](auto place) { return is_within(folder, place); });
}

// `folder` is real, so the ".." that a link's text begins with can be taken without a look at the disk.
std::string path_from(std::string_view folder, std::string_view target) {
  for (; target.starts_with("../"); target.remove_prefix(3)) folder = folder_of(folder);
  return path_in(folder, target);
}

class ToolFinder {
 public:
  explicit ToolFinder(FilePlan& plan) : plan_(plan) {}

  void add_search_folder(const std::string& path) {
    if (is_self_contained(path)) return;
    const Location folder = locate(path);
    // What lies in the sandbox's reach is its own work, and must not widen the next run's grants.
    if (!folder.exists || plan_.is_forgeable(folder) || plan_.rules.in_write_area(folder.real)) return;
    if (is_self_contained(folder.real) || !searched_.insert(folder.real).second) return;
    add_program_folder(folder.real);
    if (!is_within(folder.real, usual_places::windows_drive)) add_linked_programs(folder.real);
  }

  // `path` is real.
  void add_program(const std::string& path) {
    if (plan_.rules.may_read(path) || !is_program(path)) return;
    const std::string folder(folder_of(path));
    if (base_name(folder) == "bin" || folder.find(packages) != std::string::npos) add_program_folder(folder);
    plan_.grant_reading(path);
    add_virtual_environment(folder);
  }

  // Its interpreter is a link to the real one, and finds its packages from where the link lies.
  void add_virtual_environment(const std::string& folder) {
    if (::access((folder + "/../pyvenv.cfg").c_str(), F_OK) == 0) add_search_folder(folder);
  }

 private:
  static constexpr std::string_view packages = "/node_modules/";

  void grant(const std::string& path) {
    if (!is_system(path)) plan_.grant_reading(path);
  }

  bool is_system(const std::string& path) const {
    return is_within(path, "/usr") && plan_.rules.may_read(path);
  }

  void add_program_folder(const std::string& folder) {
    if (const size_t at = folder.find(packages); at != std::string::npos) {
      return grant(folder.substr(0, at + packages.size() - 1));
    }
    const std::string prefix(folder_of(folder));
    const bool is_installation = base_name(folder) == "bin" && !is_within(plan_.home, prefix);
    grant(folder);
    if (!is_installation || plan_.rules.may_read(prefix)) return;
    // ~/.local/share is every program's data, keyrings included.
    if (base_name(prefix) == ".local" || prefix == locate(path_in(plan_.home, ".local")).real)
      return grant(path_in(prefix, "lib"));
    for (const std::string_view mark : usual_places::whole_installation_marks) {
      if (::access(path_in(prefix, mark).c_str(), F_OK) == 0) return grant(prefix);
    }
    for (const std::string_view name : usual_places::beside_programs) grant(path_in(prefix, name));
  }

  void add_linked_programs(const std::string& folder) {
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(folder.c_str()), ::closedir);
    while (const dirent* entry = listing ? ::readdir(listing.get()) : nullptr) {
      if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN) continue;
      const auto target = read_link(entry->d_name, ::dirfd(listing.get()));
      if (!target || target->find('/') == std::string::npos) continue;
      const std::string named = path_from(folder, *target);
      if (is_system(named)) continue;
      const Location program = locate(named);
      if (program.exists && !plan_.is_forgeable(program)) add_program(program.real);
    }
  }

  FilePlan& plan_;
  std::set<std::string> searched_;
};

void grant_plain_cargo_settings(FilePlan& plan) {
  const std::string& workspace = plan.rules.workspace[0];
  Location file = locate(path_in(plan.home, ".cargo/config.toml"));
  if (!file.exists || plan.rules.may_read(file.real)) return;
  const auto text = read_plain_file(file.real);
  if (text && is_plain_cargo_settings(*text) && plan.grant_reading(std::move(file))) return;
  // Cargo stops at a settings file above the workspace that it cannot read.
  if (is_within(workspace, plan.home) && ::access(path_in(workspace, "Cargo.toml").c_str(), F_OK) == 0) {
    plan.warnings.emplace_back(
        "cargo will stop at ~/.cargo/config.toml, which is closed because it may hold a login. "
        "If it holds none, run: execgate policy allow read ~/.cargo/config.toml");
  }
}

}  // namespace

void grant_installed_tools(FilePlan& plan, const Environment& environment, const Words& root_command) {
  for (const auto& [variable, in_home] : usual_places::toolchains) {
    plan.grant_reading(path_in(plan.home, environment.get(variable).value_or(in_home)));
  }
  grant_plain_cargo_settings(plan);
  ToolFinder finder(plan);
  for (const std::string_view folder : split(environment.get("PATH").value_or(""), ':')) {
    if (folder.starts_with('/')) finder.add_search_folder(std::string(folder));
  }
  if (root_command.empty()) return;
  const std::string& name = root_command[0];
  const auto folders = name.find('/') != std::string::npos ? std::vector<std::string_view>{"."}
                                                           : split(environment.get("PATH").value_or(""), ':');
  for (const std::string_view folder : folders) {
    const std::string path = path_in(folder, name);
    if (!is_program(path)) continue;
    const std::string absolute = path.starts_with('/') ? path : path_in(real_path(".").value_or("/"), path);
    const Location program = locate(absolute);
    finder.add_program(program.real);
    if (!program.links.empty() && !is_self_contained(absolute))
      finder.add_virtual_environment(locate(std::string(folder_of(absolute))).real);
    break;
  }
}

}  // namespace execgate
