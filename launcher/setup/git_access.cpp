#include "engine/settings/harmless_settings.hpp"
#include "engine/wire/git_config.hpp"
#include "launcher/base/io.hpp"
#include "launcher/setup/file_plan.hpp"

namespace execgate {
namespace {

constexpr int deepest_include = 10;

std::string read_git_file(const std::string& path) {
  std::string text = read_plain_file(path).value_or("");
  text.erase(text.find_last_not_of("\r\n") + 1);
  return text;
}

bool is_repository(const std::string& folder) {
  return ::access((folder + "/objects").c_str(), F_OK) == 0 && !read_git_file(folder + "/HEAD").empty();
}

class GitSettingsCopier {
 public:
  GitSettingsCopier(FilePlan& plan, std::string folder) : plan_(plan), folder_(std::move(folder)) {}

  Result<std::string> shareable_part(const std::string& path, const Location& source, int depth = 0) {
    if (!source.exists || depth > deepest_include || plan_.is_forgeable(source) ||
        plan_.rules.hiding(source.real) != nullptr)
      return "";
    const bool trusted = !plan_.rules.in_write_area(source.real);
    const auto original = read_plain_file(source.real);
    // libgit2, as in `cargo new`, ignores GIT_CONFIG_GLOBAL and stops at a file that it cannot read.
    if (original && is_plain_git_config(*original)) plan_.grant_reading(source.real);
    std::string text;
    for (GitSetting& setting : parse_git_config(original.value_or(""))) {
      const std::string named =
          setting.value.starts_with("~/") ? plan_.home + setting.value.substr(1) : setting.value;
      if (setting.is_include() && trusted) {
        const std::string included = path_in(folder_of(path), named);
        setting.value = TRY(store(TRY(shareable_part(included, locate(included), depth + 1))));
      } else if (!setting.is_shareable()) {
        continue;
      }
      if (setting.names_a_path() && trusted && named.starts_with('/')) plan_.grant_reading(named);
      text += format_git_setting(setting);
    }
    return text;
  }

  // Named after its content, so that it is written once and runs do not disturb each other.
  Result<std::string> store(const std::string& text) {
    std::string path = fmt::format("{}/{:016x}", folder_, std::hash<std::string>{}(text));
    if (read_plain_file(path) != text) {
      TRY(make_folders(folder_));
      TRY(replace_file(path, text));
    }
    plan_.grant_reading(path);
    return path;
  }

 private:
  FilePlan& plan_;
  std::string folder_;
};

// The repository's history holds every other folder of it, so it is the user who must open it.
void warn_of_a_closed_repository(FilePlan& plan) {
  // One at the home folder keeps dotfiles, and is no project's.
  for (std::string_view folder = plan.rules.workspace[0]; !is_within(plan.home, folder);
       folder = folder_of(folder)) {
    const std::string mark = path_in(folder, ".git");
    if (::access(mark.c_str(), F_OK) != 0) continue;
    if (plan.rules.may_read(mark) || plan.rules.hiding(mark) != nullptr) return;
    plan.warnings.push_back(
        fmt::format("git will not work: the repository {0} reaches above the workspace. Pass --workspace "
                    "{0}, or, for reading alone, add that folder to filesystem.read",
                    shell_quoted(folder)));
    return;
  }
}

}  // namespace

Words linked_git_folders(const std::string& workspace) {
  constexpr std::string_view label = "gitdir: ";
  const std::string pointer = read_git_file(workspace + "/.git");
  if (!pointer.starts_with(label)) return {};
  const std::string folder = locate(path_in(workspace, pointer.substr(label.size()))).real;
  // The sandbox can write `commondir`, so the common folder is told from the git folder's place instead.
  const std::string common(folder_of(folder_of(folder)));
  if (base_name(folder_of(folder)) == "worktrees" && is_repository(common)) {
    const std::string back_link = path_in(folder, read_git_file(folder + "/gitdir"));
    if (base_name(back_link) == ".git" && locate(std::string(folder_of(back_link))).real == workspace)
      return {common};
    return {};
  }
  for (const GitSetting& setting : parse_git_config(read_git_file(folder + "/config"))) {
    if (setting.section == "core" && setting.key == "worktree" && is_repository(folder) &&
        locate(path_in(folder, setting.value)).real == workspace) {
      return {folder};
    }
  }
  return {};
}

Result<> share_git_settings(FilePlan& plan, const SetupRequest& request, EnvironmentChanges& variables) {
  const Environment& environment = request.environment;
  warn_of_a_closed_repository(plan);
  // Or `git status`, which refreshes the index as it goes, would raise a question or a refusal.
  if (plan.rules.file_write.decision != Decision::allow) variables.set("GIT_OPTIONAL_LOCKS", "0");
  const std::string_view config_home = environment.get("XDG_CONFIG_HOME").value_or("");
  const std::string folder =
      path_in(path_in(plan.home, config_home.empty() ? ".config" : config_home), "git");
  for (const char* name : {"ignore", "attributes"}) plan.grant_reading(path_in(folder, name));

  Words sources{folder + "/config", path_in(plan.home, ".gitconfig")};
  if (const auto chosen = environment.get("GIT_CONFIG_GLOBAL"))
    sources = {path_in(plan.rules.workspace[0], *chosen)};
  std::vector<Location> found;
  for (const std::string& path : sources) found.push_back(locate(path));
  const auto needs_no_copy = [&](const Location& source) {
    return !source.exists || plan.rules.may_read(source.real);
  };
  if (std::ranges::all_of(found, needs_no_copy)) return {};
  GitSettingsCopier copier(plan, request.places.sandbox + "/git");
  std::string text;
  for (size_t at = 0; at < sources.size(); ++at) text += TRY(copier.shareable_part(sources[at], found[at]));
  variables.set("GIT_CONFIG_GLOBAL", TRY(copier.store(text)));
  return {};
}

}  // namespace execgate
