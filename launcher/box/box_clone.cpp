#include "launcher/box/box_clone.hpp"

#include "launcher/base/io.hpp"
#include "launcher/base/tree_walk.hpp"
#include "launcher/box/host_programs.hpp"

namespace execgate {
namespace {

Result<std::string> run_git(const std::string& folder, Words arguments, Words variables = {}) {
  const std::string git = TRY(find_host_program("git", "git"));
  arguments.insert(arguments.begin(),
                   {git, "-C", folder, "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"});
  variables.emplace_back("GIT_NO_LAZY_FETCH=1");
  return run_on_host({std::move(arguments), std::move(variables)});
}

Result<std::string> compare_with_source(const BoxRecord& box, const std::string& scratch) {
  const std::string refs = TRY(run_git(box.source, {"ls-remote", box.workspace}));
  Words count{"rev-list", "--count"};
  std::string head = "--empty";
  for (const std::string_view line : split(refs, '\n')) {
    const std::string commit(line.substr(0, line.find_first_not_of("0123456789abcdef")));
    if (line.ends_with("\tHEAD")) head = commit;
    count.push_back(commit);
  }
  count.insert(count.end(), {"--not", "--all"});
  if (run_git(box.source, count).value_or("") != "0") return "commits or stashes that you have not fetched";

  // In an empty repository and with no settings, since a filter of the user's would run in the sandbox's
  // folder.
  const std::string empty = scratch + "/comparison";
  TRY(run_git("/",
              {"init", "--quiet", "--bare", "--template=",
               "--object-format=" + TRY(run_git(box.source, {"rev-parse", "--show-object-format"})), empty}));
  const Words variables{
      "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_DIR=" + empty,
      "GIT_WORK_TREE=" + box.workspace,
      "GIT_OBJECT_DIRECTORY=" +
          TRY(run_git(box.source, {"rev-parse", "--path-format=absolute", "--git-path", "objects"}))};
  TRY(run_git(box.workspace, {"read-tree", head}, variables));
  const bool is_clean =
      run_git(box.workspace, {"update-index", "--ignore-submodules", "--refresh"}, variables) &&
      TRY(run_git(box.workspace, {"ls-files", "--others", "--exclude-standard"}, variables)).empty();
  if (!is_clean) return "changes that are not committed";
  const std::string own = box.workspace + "/.git";
  const auto is_plain = [&](const std::string& path, unsigned char /*type*/) {
    const bool is_another =
        base_name(path) == ".git" ? path != own : path == own + "/modules" || path == own + "/worktrees";
    return is_another ? Walk::stop : Walk::go_on;
  };
  return walk_tree(box.workspace, is_plain) ? ""
                                            : "other repositories or closed folders, which may hold work";
}

}  // namespace

Result<std::string> find_repository(const std::string& folder) {
  auto top = run_git(folder, {"rev-parse", "--show-toplevel"});
  if (!top) return fail("--clone needs a git repository: {}", top.error().message);
  return top;
}

Result<> make_clone(const BoxRecord& box) {
  // A hard link would let the sandbox change the source's objects.
  TRY(run_git("/", {"clone", "--quiet", "--no-local", "--", box.source, box.workspace}));
  if (const auto added = run_git(box.source, {"remote", "add", "box-" + box.name, box.workspace}); !added)
    report(fmt::format("warning: no remote box-{} was added: {}", box.name, added.error().message));
  return {};
}

// What was fetched stays, in refs/remotes.
void remove_clones_remote(const BoxRecord& box) {
  const std::string section = "remote.box-" + box.name;
  if (run_git(box.source, {"config", section + ".url"}).value_or("") == box.workspace)
    std::ignore = run_git(box.source, {"config", "--remove-section", section});
}

std::string work_only_in_clone(const BoxRecord& box, const std::string& scratch) {
  return compare_with_source(box, scratch).value_or("a clone that cannot be compared with its source");
}

}  // namespace execgate
