#include "launcher/box/box_clone.hpp"

#include "launcher/base/io.hpp"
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

  // The clone's files, under the source's settings and with an index of their own.
  const Words variables{"GIT_DIR=" + TRY(run_git(box.source, {"rev-parse", "--absolute-git-dir"})),
                        "GIT_WORK_TREE=" + box.workspace, "GIT_INDEX_FILE=" + scratch + "/index"};
  TRY(run_git(box.workspace, {"read-tree", head}, variables));
  const bool is_clean =
      run_git(box.workspace, {"update-index", "--ignore-submodules", "--refresh"}, variables) &&
      TRY(run_git(box.workspace, {"ls-files", "--others", "--exclude-standard"}, variables)).empty();
  if (!is_clean) return "changes that are not committed";
  return ::access((box.workspace + "/.git/modules").c_str(), F_OK) == 0 ? "submodules, which may hold work"
                                                                        : "";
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
