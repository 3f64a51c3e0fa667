#include "launcher/setup/file_plan.hpp"

#include "engine/data/usual_places.hpp"
#include "launcher/base/io.hpp"
#include "launcher/setup/box_plan.hpp"
#include "launcher/setup/hidden_files.hpp"

namespace execgate {
namespace {

struct stat status_at(const std::string& path) {
  struct stat status{};
  ::stat(path.c_str(), &status);
  return status;
}

void grant_system(FilePlan& plan, const SetupRequest& request) {
  const auto grant_folder = [&](std::string_view path) {
    const Location place = locate(std::string(path));
    if (!place.exists || plan.is_forgeable(place)) return;
    plan.rules.may_read(place.real) ? plan.links.insert(place.links.begin(), place.links.end())
                                    : plan.add(place);
  };
  for (const std::string_view path : usual_places::system) {
    if (plan.box != nullptr && path != "/proc" && path != "/sys") continue;
    // It holds the resolver's sockets, and a mount of resolv.conf alone does there.
    if (plan.machine != Machine::own || !path.starts_with("/run/")) grant_folder(path);
  }
  for (const char* path : usual_places::beside_usr) {
    if (plan.box == nullptr) grant_folder(path);
  }
  for (const std::string_view path : usual_places::devices)
    plan.add(locate(std::string(path)), {"", Access::device});
  if (plan.machine == Machine::container || (plan.machine == Machine::host && !request.holds_calls()))
    plan.add(locate("/dev/shm"), {"", Access::write, "shared memory"});
  if (plan.machine == Machine::container)
    plan.add(locate("/tmp"), {"", Access::write, "the container's /tmp"});

  // A home folder may lie in /opt or /tmp. Those of system accounts, such as /usr/sbin, are not their own.
  for (PathGrant& grant : plan.rules.grants) {
    if (plan.home != grant.path && is_within(plan.home, grant.path) &&
        (grant.access == Access::write || status_at(plan.home).st_uid == ::geteuid())) {
      grant.except = {plan.home};
    }
  }
}

// Their folder may lie in /opt or /usr/src. One with programs or libraries in it is not theirs alone.
void leave_out_neighbours(FilePlan& plan, const std::string& workspace) {
  const std::string folder(folder_of(workspace));
  const auto holds = [&](const char* name) { return status_at(path_in(folder, name)).st_mode != 0; };
  if (holds("bin") && holds("lib")) return;
  for (PathGrant& grant : plan.rules.grants) {
    if (grant.path != folder && grant.covers(folder)) grant.except.push_back(folder);
  }
}

void grant_policy_entries(FilePlan& plan, const LoadedPolicy& loaded) {
  std::vector<std::pair<PathGrant, Location>> wanted;
  for (const Access access : {Access::write, Access::read}) {
    for (const Entry& entry : access == Access::write ? loaded.policy.write : loaded.policy.read) {
      Location location = locate(path_in(loaded.workspace, entry.text));
      if (!location.exists) continue;
      PathGrant grant{location.real, access, entry.text, entry.layer};
      if (access == Access::write && S_ISREG(status_at(grant.path).st_mode)) {
        plan.warnings.push_back(
            fmt::format("filesystem.write names the single file {}: a program that saves it by way "
                        "of a lock or a temporary file will fail. Grant a folder instead",
                        shell_quoted(entry.text)));
      }
      if (location.links.empty()) {
        plan.add(location, std::move(grant));
      } else {
        wanted.emplace_back(std::move(grant), std::move(location));
      }
    }
  }
  for (auto& [grant, location] : wanted) {
    const bool adds_nothing = grant.access == Access::write
                                  ? plan.rules.judge_write(grant.path).decision == Decision::allow
                                  : plan.rules.may_read(grant.path);
    if (adds_nothing || !plan.is_forgeable(location)) {
      plan.add(location, std::move(grant));
    } else {
      plan.warnings.push_back(
          fmt::format("{} is not granted: it leads to {} by a link that the sandbox can change. "
                      "Name the real path in the policy",
                      shell_quoted(grant.rule), shell_quoted(grant.path)));
    }
  }
}

void protect_own_files(FilePlan& plan, const SetupRequest& request) {
  const std::string reason = "execgate's own files are protected";
  for (const std::string& folder : {request.places.config, request.places.state})
    plan.protect({folder, true, reason});
  for (const std::string& folder : runtime_folders()) {
    // One named "run" lies in the state folder of a run that had another environment.
    const std::string own(base_name(folder) == "run" ? folder_of(folder) : folder);
    if (own != request.places.state && status_at(own).st_mode != 0) plan.protect({own, true, reason});
  }
  if (!is_within(request.places.runtime, request.places.state))
    plan.protect({request.places.runtime, true, reason});
  plan.protect({std::string(Places::organisation), false, reason});
  for (const std::string& file : request.protected_files) {
    if (file.empty()) continue;
    const std::string path = file.starts_with('/') ? file : path_in(real_path(".").value_or("/"), file);
    const mode_t mode = status_at(path).st_mode;
    // A socket cannot be opened, so it need not be hidden, which costs more.
    if (!S_ISCHR(mode)) plan.protect({path, S_ISREG(mode) || S_ISFIFO(mode), reason});
  }
  // Writing here would reach other processes' memory, and programs that the kernel starts outside the
  // sandbox.
  for (const char* folder : {"/proc", "/sys"}) {
    plan.rules.protected_paths.push_back({folder, false, "the kernel's files are read-only"});
  }
}

// A write grant around such a folder, or any grant of the folder itself, keeps it the host's.
void plan_temporary_folders(FilePlan& plan, const SetupRequest& request) {
  const std::string runtime(request.environment.get("XDG_RUNTIME_DIR").value_or(""));
  for (const std::string& path :
       {std::string("/tmp"), std::string("/var/tmp"), std::string("/dev/shm"), runtime}) {
    if (!path.starts_with('/')) continue;
    const Location folder = locate(path);
    plan.links.insert(folder.links.begin(), folder.links.end());
    if (folder.exists && (plan.rules.in_write_area(folder.real) || !S_ISDIR(status_at(folder.real).st_mode) ||
                          std::ranges::count(plan.rules.grants, folder.real, &PathGrant::path) > 0))
      continue;
    if (path != runtime || !is_within(plan.home, folder.real)) plan.temporary_folders.push_back(folder.real);
  }
  // In a pane of the user's, tmux starts a server only where $TMUX says, and does not make that folder.
  if (const std::string tmux = fmt::format("/tmp/tmux-{}", ::geteuid());
      is_within(request.environment.get("TMUX").value_or(""), tmux) && !plan.rules.may_read(tmux) &&
      std::ranges::count(plan.temporary_folders, "/tmp") > 0)
    plan.temporary_folders.push_back(tmux);
  plan.temporary_folders.insert(plan.temporary_folders.end(), {"/dev/pts", "/dev/mqueue"});
  if (request.options.has_many_users()) plan.temporary_folders.emplace_back("/run");
}

// One for each workspace, so that one project's sandbox can neither read nor poison another's.
// Its name is a part of HOME in the shared view, where scripts use it without quotes.
std::string private_home_of(const SetupRequest& request) {
  if (request.box != nullptr) return request.places.sandbox + "/homes/" + request.box->home;
  const std::string& workspace = request.loaded.workspace;
  std::string name(base_name(workspace).substr(0, 64));
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
  return fmt::format("{}/homes/{}-{:016x}", request.places.sandbox, name,
                     std::hash<std::string>{}(workspace));
}

Result<> plan_private_home(FilePlan& plan, const SetupRequest& request) {
  const std::string all_homes = locate(request.places.sandbox).real;
  for (PathGrant& grant : plan.rules.grants) {
    if (grant.path != all_homes && grant.covers(all_homes)) grant.except.push_back(all_homes);
  }
  const auto is_granted_home = [&](const PathGrant& grant) { return grant.covers(plan.home); };
  plan.replaces_home = plan.machine == Machine::own && plan.home != "/" &&
                       !plan.rules.in_write_area(plan.home) &&
                       std::ranges::none_of(plan.rules.grants, is_granted_home) &&
                       std::ranges::count(plan.temporary_folders, plan.home) == 0;
  plan.private_home = TRY(plan.grant_own_folder(private_home_of(request), "the sandbox's home folder"));
  if (plan.replaces_home) plan.rules.grants.pop_back();
  // The workspace, unlike a grant, leaves nothing out by itself.
  if (is_within(all_homes, request.loaded.workspace)) {
    plan.protect({.path = request.places.sandbox,
                  .reason = "it holds other workspaces' files",
                  .except = {plan.private_home}});
  }
  return {};
}

}  // namespace

Result<FilePlan> FilePlan::of(const SetupRequest& request) {
  const LoadedPolicy& loaded = request.loaded;
  const Location home = locate(request.places.home);
  FilePlan plan;
  plan.machine = request.machine;
  plan.box = request.box;
  plan.home = home.real;
  plan.links.insert(home.links.begin(), home.links.end());
  plan.rules.file_write = loaded.policy.file_write;
  plan.if_enforced = loaded.policy.if_enforced;
  plan.rules.workspace = linked_git_folders(loaded.workspace);
  plan.rules.workspace.insert(plan.rules.workspace.begin(), loaded.workspace);
  grant_system(plan, request);
  if (request.options.has_neighbours) leave_out_neighbours(plan, loaded.workspace);
  plan.rules.hides_command_lines =
      request.options.has_neighbours && plan.machine != Machine::own && request.holds_calls();
  grant_policy_entries(plan, loaded);
  if (plan.machine == Machine::own) plan_temporary_folders(plan, request);
  TRY(plan_private_home(plan, request));
  TRY(plan_agent_state(plan, request));
  protect_own_files(plan, request);
  for (const Entry& entry : loaded.policy.hide) plan.hide(entry);
  return plan;
}

Result<> FilePlan::check_workspace(const SetupRequest& request) const {
  const std::string& workspace = request.loaded.workspace;
  if (request.options.workspace.empty() && is_within(home, workspace)) {
    return fail(
        "the current folder, {0}, would open the whole home folder to the sandbox. Start in a project's "
        "folder, or pass --workspace {0} if that is what you want",
        shell_quoted(workspace));
  }
  for (const ProtectedPath& protection : rules.protected_paths) {
    if (!protection.covers(workspace)) continue;
    return fail("the workspace cannot lie in {}: {}", shell_quoted(protection.path), protection.reason);
  }
  return {};
}

bool FilePlan::is_forgeable(const Location& location) const {
  // Where the place that it leads to lies in the same grant, as with write: ["/"], the link gains nothing.
  return std::ranges::any_of(location.links, [&](const auto& link) { return rules.in_write_area(link); }) &&
         rules.judge_write(location.real).decision != Decision::allow;
}

void FilePlan::add(const Location& location, PathGrant grant) {
  links.insert(location.links.begin(), location.links.end());
  grant.path = location.real;
  if (box != nullptr && is_for_reading_devices(grant)) {
    return warnings.push_back(
        fmt::format("{} is not granted: a box cannot keep a device read-only. Put it in filesystem.write",
                    shell_quoted(grant.path)));
  }
  rules.grants.push_back(std::move(grant));
}

bool FilePlan::grant_reading(const Location& location) {
  if (!location.exists || is_within(home, location.real) || is_forgeable(location) ||
      is_the_images(*this, location.real))
    return false;
  links.insert(location.links.begin(), location.links.end());
  if (rules.may_read(location.real)) return false;
  add(location);
  return true;
}

Result<std::string> FilePlan::grant_own_folder(const std::string& path, const std::string& purpose) {
  const Location location = locate(path);
  if (is_forgeable(location)) {
    return fail("{} ({}) leads to {} by a link that the sandbox can change", shell_quoted(path), purpose,
                shell_quoted(location.real));
  }
  add(location, {"", Access::write, purpose});
  // Only the folder of all sandboxes' files leaves any out: this run's.
  for (ProtectedPath& protection : rules.protected_paths) {
    if (!protection.except.empty()) protection.except.push_back(location.real);
  }
  return rules.grants.back().path;
}

void FilePlan::protect(ProtectedPath protection) {
  Location location = locate(protection.path);
  for (std::string& link : location.links) {
    rules.protected_paths.push_back(
        {std::move(link), false, protection.reason, protection.rule, protection.layer});
  }
  protection.path = std::move(location.real);
  rules.protected_paths.push_back(std::move(protection));
}

void FilePlan::hide(const Entry& entry) {
  const std::string& workspace = rules.workspace[0];
  const std::string path = path_in(workspace, entry.text);
  // The workspace's own name may hold a star.
  const size_t star = path.find('*', is_within(path, workspace) ? workspace.size() : 0);
  const size_t pattern_at = star == std::string::npos ? path.size() : path.rfind('/', star) + 1;
  const auto names = split(std::string_view(path).substr(pattern_at), '/');
  const Words pattern(names.begin(), names.end());
  ProtectedPath hidden{path.substr(0, pattern_at), true, "the policy hides it", entry.text, entry.layer};
  // A link hides what it leads to, whether the entry names it or matches it.
  for (std::string& link : links_matching({.path = locate(hidden.path).real, .pattern = pattern})) {
    ProtectedPath target = hidden;
    target.path = std::move(link);
    if (status_at(target.path).st_mode != 0 && !is_within(workspace, locate(target.path).real))
      protect(std::move(target));
  }
  hidden.pattern = pattern;
  protect(std::move(hidden));
}

void FilePlan::show_socket(const Entry& entry) {
  const Location socket = entry.text.starts_with('/') ? locate(entry.text) : Location{};
  struct stat status{};
  if (!socket.exists || is_forgeable(socket) || ::stat(socket.real.c_str(), &status) != 0) return;
  links.insert(socket.links.begin(), socket.links.end());
  rules.sockets.push_back(socket.real);
  if (S_ISSOCK(status.st_mode)) sockets.push_back(socket.real);
}

PathRules FilePlan::rules_inside() const {
  PathRules inside = rules;
  if (const auto reported = under_report())
    inside.if_enforced = std::make_shared<PathRules>(reported->rules_inside());
  inside.private_folders = temporary_folders;
  if (replaces_home) inside.private_folders.push_back(home);
  for (const Overlay& overlay : overlays) {
    if (!is_within(overlay.target, home)) inside.private_folders.push_back(overlay.target);
  }
  if (box != nullptr) adapt_to_box(inside, *box);
  return inside;
}

}  // namespace execgate
