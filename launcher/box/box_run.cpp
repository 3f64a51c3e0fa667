#include "launcher/box/box_run.hpp"

#include <sys/file.h>

#include "launcher/base/host_ids.hpp"
#include "launcher/box/podman.hpp"
#include "launcher/box/subordinate_ids.hpp"
#include "launcher/setup/engine_plan.hpp"

namespace execgate {

int execute_in_box(const char* name, char* const* argv, char* const* envp) {
  environ = const_cast<char**>(envp);
  return ::execvp(name, argv);
}

Result<std::unique_ptr<BoxRun>> BoxRun::open(RunOptions& options, const Places& places) {
  if (!options.has_many_users()) return std::unique_ptr<BoxRun>();
  const std::string_view option = options.box.empty() ? "--docker" : "--box";
  if (!options.user.empty() || ::geteuid() == 0)
    return fail("{} needs an ordinary user, and no --user: root inside would be the host's own", option);
  if (options.view == RunOptions::View::shared || options.backend == RunOptions::Backend::preload ||
      !options.confine_files)
    return fail("{} needs the private view: leave out --view shared, --backend preload and --no-filesystem",
                option);
  options.view = RunOptions::View::private_view;
  TRY(keep_sight_of_host_ids());
  auto run = std::make_unique<BoxRun>();
  run->has_engine_ = options.docker;
  if (options.box.empty()) {
    const std::string workspace = TRY(find_workspace(options.workspace));
    run->places_.state =
        fmt::format("{}/other-users/{:016x}", places.state, std::hash<std::string>{}(workspace));
    TRY(make_folders(run->places_.state));
    return run;
  }
  run->places_ = TRY(BoxPlaces::of(places, options.box));
  run->lock_ = TRY(run->places_.lock(LOCK_SH));
  const BoxRecord& box = run->record_.emplace(TRY(BoxRecord::load(places, options.box)));
  // The sandbox of a folder above it could have put a link in its place.
  if (real_path(box.workspace).value_or("") != box.workspace)
    return fail("the workspace of the box {}, {}, is gone or has moved", box.name,
                shell_quoted(box.workspace));
  if (!options.workspace.empty() && TRY(find_workspace(options.workspace)) != box.workspace)
    return fail("--workspace does not go with --box: the box {} has its own", box.name);
  options.workspace = box.workspace;
  return run;
}

Result<> BoxRun::enter(const Policy& policy) {
  if (has_engine_ && policy.forbids_docker)
    return fail(R"(--docker is refused: the policy says "docker": "deny")");
  if (has_engine_) TRY(check_tun_device());
  if (!record_) return enter_subordinate_ids();
  if (policy.forbids_boxes) return fail(R"(--box is refused: the policy says "boxes": "deny")");
  const BoxRecord& box = *record_;
  const auto root = enter_box_files(places_, box.container);
  if (!root) return fail("cannot open the box {}: {}", box.name, root.error().message);
  const std::string current = real_path(".").value_or("");
  setup_ = {.root = *root,
            .home = places_.home,
            .variables = box.variables,
            .own_workspace = box.folder,
            .folder = !box.folder.empty()                 ? box.folder
                      : is_within(current, box.workspace) ? current
                                                          : box.workspace};
  return {};
}

// The mark outlasts a run that is killed, so the next one does its handing back.
void BoxRun::note_other_user() {
  if (other_users_since_) return;
  other_users_since_ = std::time(nullptr) - 1;
  std::ignore = open_file(fmt::format("{}/others-{}", places_.state, ::getpid()), O_WRONLY | O_CREAT, 0600);
}

void BoxRun::hand_back(const PathRules& rules) {
  std::optional<time_t> since = other_users_since_;
  Words marks;
  for (const std::string& name : list_folder(places_.state).value_or(Words{})) {
    constexpr std::string_view prefix = "others-";
    if (!name.starts_with(prefix)) continue;
    const std::string process = name.substr(prefix.size());
    struct stat mark{};
    if ((process != std::to_string(::getpid()) && ::access(("/proc/" + process).c_str(), F_OK) == 0) ||
        ::stat(path_in(places_.state, name).c_str(), &mark) != 0)
      continue;
    since = std::min(since.value_or(mark.st_mtime), mark.st_mtime - 1);
    marks.push_back(path_in(places_.state, name));
  }
  if (!since) return;
  for (const std::string& folder : rules.workspace) hand_back_files(folder, *since, rules);
  for (const PathGrant& grant : rules.grants) {
    if (grant.access == Access::write) hand_back_files(grant.path, *since, rules);
  }
  for (const std::string& mark : marks) ::unlink(mark.c_str());
}

}  // namespace execgate
