#include "launcher/setup/git_access.hpp"

#include "engine/wire/git_config.hpp"
#include "launcher/base/io.hpp"
#include "launcher/setup/agent_programs.hpp"

namespace execgate {
namespace {

constexpr std::string_view pointer_label = "gitdir: ";

std::string read_git_file(const std::string& path) {
  std::string text = read_plain_file(path).value_or("");
  text.erase(text.find_last_not_of("\r\n") + 1);
  return text;
}

bool is_repository(const std::string& folder) {
  return ::access((folder + "/objects").c_str(), F_OK) == 0 && !read_git_file(folder + "/HEAD").empty();
}

void warn_if_closed(FilePlan& plan, const std::string& real, std::string_view effect,
                    std::string_view access) {
  if (plan.rules.may_read(real) || plan.rules.hiding(real) != nullptr) return;
  plan.warnings.push_back(fmt::format("{0}: it needs {1}. To allow it: execgate policy allow {2} {1}", effect,
                                      shell_quoted(real), access));
}

// The folder with `.git` in it, at or above the workspace. One at the home folder keeps dotfiles, and is no
// project's.
std::string top_of_checkout(const FilePlan& plan) {
  for (std::string_view folder = plan.rules.workspace[0]; !is_within(plan.home, folder);
       folder = folder_of(folder)) {
    if (::access(path_in(folder, ".git").c_str(), F_OK) == 0) return std::string(folder);
  }
  return "";
}

// The sandbox can write `commondir`, so the common folder is told from the git folder's place instead.
std::string common_folder_of(const std::string& folder) {
  const std::string common(folder_of(folder_of(folder)));
  return base_name(folder_of(folder)) == "worktrees" && is_repository(common) ? common : folder;
}

// The sandbox can write what names these paths, so it is the user who must open them.
void warn_of_closed_parts(FilePlan& plan, const std::string& top, const std::string& common) {
  if (!is_repository(common)) return;
  if (!plan.rules.may_read(common)) return warn_if_closed(plan, common, "git will not work", "write");
  const std::string alternates = read_git_file(common + "/objects/info/alternates");
  for (const std::string_view line : split(alternates, '\n')) {
    const std::string objects = locate(path_in(common + "/objects", line)).real;
    if (base_name(objects) == "objects" && is_repository(std::string(folder_of(objects))))
      warn_if_closed(plan, objects, "git will not work", "read");
  }
  std::string hooks = common + "/hooks";
  for (const GitSetting& setting : parse_git_config(read_git_file(common + "/config"))) {
    if (setting.section != "core" || setting.key != "hookspath") continue;
    hooks =
        setting.value.starts_with("~/") ? plan.home + setting.value.substr(1) : path_in(top, setting.value);
  }
  for (const std::string& name : list_folder(hooks).value_or(Words{})) {
    const std::string hook = path_in(hooks, name);
    if (name.find('.') == std::string::npos && is_program_or_script(hook))
      warn_if_closed(plan, locate(hook).real, "git will skip the hook " + shell_quoted(name), "read");
  }
}

}  // namespace

std::string git_folder_of(const std::string& top) {
  const std::string pointer = read_git_file(path_in(top, ".git"));
  const bool is_linked = pointer.starts_with(pointer_label);
  const Location folder = locate(path_in(top, is_linked ? pointer.substr(pointer_label.size()) : ".git"));
  return is_linked || folder.exists ? folder.real : "";
}

Words linked_git_folders(const std::string& workspace) {
  if (!read_git_file(workspace + "/.git").starts_with(pointer_label)) return {};
  const std::string folder = git_folder_of(workspace);
  if (const std::string common = common_folder_of(folder); common != folder) {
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

bool has_ssh_agent(const Policy& policy, const Environment& environment) {
  const std::string socket(environment.get("SSH_AUTH_SOCK").value_or(""));
  return socket.starts_with('/') && std::ranges::any_of(policy.allow_sockets, [&](const Entry& entry) {
           return entry.text.starts_with('/') && is_within(locate(socket).real, locate(entry.text).real);
         });
}

bool show_other_worktrees(FilePlan& plan) {
  const std::string top = plan.machine == Machine::own ? top_of_checkout(plan) : "";
  if (top.empty()) return false;
  const std::string all = common_folder_of(git_folder_of(top)) + "/worktrees";
  bool shows_more = false;
  for (const std::string& name :
       plan.rules.in_write_area(all) ? list_folder(all).value_or(Words{}) : Words{}) {
    const std::string folder = path_in(all, name);
    const Location mark = locate(path_in(folder, read_git_file(folder + "/gitdir")));
    // The sandbox can write `gitdir`, but not the file out there that must point back.
    if (base_name(mark.real) == ".git" && read_git_file(mark.real).starts_with(pointer_label) &&
        git_folder_of(std::string(folder_of(mark.real))) == folder)
      shows_more |= plan.grant_reading(mark);
  }
  return shows_more;
}

void prepare_git(FilePlan& plan, EnvironmentChanges& variables) {
  const std::string top = top_of_checkout(plan);
  if (!top.empty() && plan.rules.may_read(top + "/.git")) {
    for (const std::string& folder : linked_git_folders(top)) plan.grant_reading(folder);
    warn_of_closed_parts(plan, top, common_folder_of(git_folder_of(top)));
    show_other_worktrees(plan);
  } else if (!top.empty() && plan.rules.hiding(top + "/.git") == nullptr) {
    // The repository's history holds every other folder of it, so it is the user who must open it.
    plan.warnings.push_back(
        fmt::format("git will not work: the repository {0} reaches above the workspace. Pass --workspace "
                    "{0}, or, for reading alone, --allow-read {0}",
                    shell_quoted(top)));
  }
  // Or `git status`, which refreshes the index as it goes, would raise a question or a refusal.
  if (plan.rules.file_write.decision != Decision::allow) variables.set("GIT_OPTIONAL_LOCKS", "0");
}

}  // namespace execgate
