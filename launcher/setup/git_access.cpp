#include "engine/wire/git_config.hpp"
#include "launcher/base/io.hpp"
#include "launcher/setup/file_plan.hpp"

namespace execgate {
namespace {

std::string read_git_file(const std::string& path) {
  std::string text = read_plain_file(path).value_or("");
  text.erase(text.find_last_not_of("\r\n") + 1);
  return text;
}

bool is_repository(const std::string& folder) {
  return ::access((folder + "/objects").c_str(), F_OK) == 0 && !read_git_file(folder + "/HEAD").empty();
}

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

void prepare_git(FilePlan& plan, EnvironmentChanges& variables) {
  warn_of_a_closed_repository(plan);
  // Or `git status`, which refreshes the index as it goes, would raise a question or a refusal.
  if (plan.rules.file_write.decision != Decision::allow) variables.set("GIT_OPTIONAL_LOCKS", "0");
}

}  // namespace execgate
