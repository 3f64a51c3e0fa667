#include <dirent.h>

#include <set>

#include "engine/data/usual_places.hpp"
#include "engine/secrets/secret_spotting.hpp"
#include "engine/settings/agent_settings.hpp"
#include "launcher/base/io.hpp"
#include "launcher/setup/file_plan.hpp"

namespace execgate {
namespace {

bool exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

// Of an entry in a folder on PATH. What a link leads to is judged where it lies.
bool belongs_to_programs(std::string_view name, mode_t mode) {
  if (S_ISLNK(mode)) return true;
  if (name.starts_with('.')) return false;
  if (S_ISDIR(mode))
    return (mode & S_IROTH) != 0 && std::ranges::count(usual_places::beside_programs, name) > 0;
  const auto is_suffix = [&](std::string_view suffix) { return name.ends_with(suffix); };
  return S_ISREG(mode) &&
         ((mode & 0111U) != 0 ||
          ((mode & S_IROTH) != 0 && std::ranges::any_of(usual_places::library_suffixes, is_suffix)));
}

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
    const Location folder = locate(path);
    // What lies in the sandbox's reach is its own work, and must not widen the next run's grants.
    if (!folder.exists || plan_.is_forgeable(folder) || plan_.rules.in_write_area(folder.real)) return;
    plan_.links.insert(folder.links.begin(), folder.links.end());
    if (is_self_contained(folder.real) || !searched_.insert(folder.real).second) return;
    add_program_folder(folder.real);
    if (!is_within(folder.real, usual_places::windows_drive)) add_linked_programs(folder.real);
  }

  void add_program(const Location& program) {
    const std::string& path = program.real;
    plan_.links.insert(program.links.begin(), program.links.end());
    if (plan_.rules.may_read(path) || !is_program(path)) return;
    const std::string folder(folder_of(path));
    if (base_name(folder) == "bin" || folder.find(packages) != std::string::npos) add_program_folder(folder);
    plan_.grant_reading(path);
    add_virtual_environment(folder);
  }

  // Its interpreter is a link to the real one, and finds its packages from where the link lies.
  void add_virtual_environment(const std::string& folder) {
    if (exists(folder + "/../pyvenv.cfg")) add_search_folder(folder);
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
    if (is_system(folder) || add_whole_installation(folder)) return;
    const std::string prefix(folder_of(folder));
    const bool is_installation = base_name(folder) == "bin" && !is_within(plan_.home, prefix);
    const auto is_beside = [&](std::string_view name) { return exists(path_in(prefix, name)); };
    is_installation&& std::ranges::any_of(usual_places::environment_marks, is_beside)
        ? grant(folder)
        : add_programs_in(folder);
    if (!is_installation || plan_.rules.may_read(prefix)) return;
    // ~/.local/share is every program's data, keyrings included.
    if (base_name(prefix) == ".local" || prefix == locate(path_in(plan_.home, ".local")).real)
      return grant(path_in(prefix, "lib"));
    for (const std::string_view name : usual_places::beside_programs) grant(path_in(prefix, name));
    if (!is_beside("conda-meta")) return;
    for (const std::string_view name : usual_places::in_conda_environments) grant(path_in(prefix, name));
  }

  bool add_whole_installation(const std::string& folder) {
    return std::ranges::any_of(usual_places::whole_installations, [&](const auto& installation) {
      const std::string top(installation.program.starts_with("bin/") ? folder_of(folder) : folder);
      const std::string program = path_in(top, installation.program);
      return folder_of(program) == folder && base_name(top) != ".local" && is_program(program) &&
             exists(path_in(top, installation.proof)) && plan_.grant_reading(top);
    });
  }

  // Whole where it holds nothing but programs, as that costs less.
  void add_programs_in(const std::string& folder) {
    if (plan_.rules.may_read(folder)) return;
    if (is_within(folder, usual_places::windows_drive)) return grant(folder);
    Words files;
    Words links;
    bool holds_more = is_within(plan_.home, folder);
    for (const std::string& name : list_folder(folder).value_or(Words{})) {
      std::string path = path_in(folder, name);
      struct stat status{};
      const bool wanted = ::lstat(path.c_str(), &status) == 0 && belongs_to_programs(name, status.st_mode);
      if (wanted) (S_ISLNK(status.st_mode) ? links : files).push_back(std::move(path));
      holds_more |= !wanted;
    }
    if (!holds_more) return grant(folder);
    for (const std::string& file : files) grant(file);
    plan_.links.insert(links.begin(), links.end());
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
      if (program.exists && !plan_.is_forgeable(program)) add_program(program);
    }
  }

  FilePlan& plan_;
  std::set<std::string> searched_;
};

// A short script may only start the real program, by its path.
void grant_wrapped_programs(FilePlan& plan, const std::string& path) {
  constexpr size_t max_wrapper_size = 4096;
  const Location wrapper = locate(path);
  if (plan.is_forgeable(wrapper) || plan.rules.in_write_area(wrapper.real)) return;
  const std::string text = read_regular_file(wrapper.real, max_wrapper_size, Links::follow).value_or("");
  if (!text.starts_with("#!")) return;
  for (std::string word : words_of_service({.shell_text = text.substr(2)})) {
    for (const std::string_view home : {"~", "$HOME", "${HOME}"}) {
      if (is_within(word, home)) word.replace(0, home.size(), plan.home);
    }
    // A file that the script only reads, such as one of keys, may be executable too.
    if (word.starts_with('/') && base_name(folder_of(word)).ends_with("bin") && is_program(word) &&
        !is_secret_name(base_name(word)) && !plan.is_forgeable(locate(word)))
      grant_program(plan, word);
  }
}

// The sandbox can change that link, so it is the user who must open the place where it leads.
void warn_of_a_closed_interpreter(FilePlan& plan) {
  for (const std::string_view name : {".venv", "venv"}) {
    const std::string link = fmt::format("{}/{}/bin/python", plan.rules.workspace[0], name);
    const std::string real = is_program(link) ? locate(link).real : "";
    const std::string top(folder_of(folder_of(real)));
    if (!base_name(real).starts_with("python") || plan.rules.may_read(real) || is_within(plan.home, top))
      continue;
    plan.warnings.push_back(
        fmt::format("{0} will not work: it needs {1}. To allow it: execgate policy allow read {1}", name,
                    shell_quoted(top)));
  }
}

}  // namespace

void grant_program(FilePlan& plan, const std::string& path) {
  ToolFinder finder(plan);
  const Location program = locate(path);
  finder.add_program(program);
  if (!program.links.empty() && !is_self_contained(path))
    finder.add_virtual_environment(locate(std::string(folder_of(path))).real);
}

void grant_installed_tools(FilePlan& plan, const Environment& environment, const Words& root_command) {
  for (const auto& [variable, in_home] : usual_places::toolchains) {
    plan.grant_reading(path_in(plan.home, environment.get(variable).value_or(in_home)));
  }
  ToolFinder finder(plan);
  for (const std::string_view folder : split(environment.get("PATH").value_or(""), ':')) {
    if (folder.starts_with('/')) finder.add_search_folder(std::string(folder));
  }
  for (const std::string_view variable : usual_places::installation_variables) {
    if (const auto top = environment.get(variable); top && top->starts_with('/'))
      finder.add_search_folder(path_in(*top, "bin"));
  }
  if (const auto conda = environment.get("CONDA_EXE"); conda && conda->starts_with('/'))
    finder.add_search_folder(std::string(folder_of(*conda)));
  const std::string nvm = path_in(plan.home, environment.get("NVM_DIR").value_or(".nvm"));
  if (plan.grant_reading(nvm + "/nvm.sh")) {
    for (const char* name : {"/alias", "/nvm-exec"}) plan.grant_reading(nvm + name);
    // For `nvm use`. Each version costs several mounts.
    const bool may_switch = exists(plan.rules.workspace[0] + "/.nvmrc");
    for (const std::string& version :
         may_switch ? list_folder(nvm + "/versions/node").value_or(Words{}) : Words{})
      finder.add_search_folder(fmt::format("{}/versions/node/{}/bin", nvm, version));
  }
  warn_of_a_closed_interpreter(plan);
  if (root_command.empty()) return;
  const std::string& name = root_command[0];
  const auto folders = name.find('/') != std::string::npos ? std::vector<std::string_view>{"."}
                                                           : split(environment.get("PATH").value_or(""), ':');
  for (const std::string_view folder : folders) {
    const std::string path = path_in(folder, name);
    if (!is_program(path)) continue;
    const std::string whole = path.starts_with('/') ? path : path_in(real_path(".").value_or("/"), path);
    grant_program(plan, whole);
    grant_wrapped_programs(plan, whole);
    break;
  }
}

}  // namespace execgate
