#include "launcher/setup/file_plan.hpp"

#include "engine/data/usual_places.hpp"
#include "launcher/base/io.hpp"

namespace execgate {
namespace {

bool in_container() {
  return ::getpid() == 1 || std::ranges::any_of(usual_places::container_marks,
                                                [](const char* mark) { return ::access(mark, F_OK) == 0; });
}

struct stat status_at(const std::string& path) {
  struct stat status{};
  ::stat(path.c_str(), &status);
  return status;
}

void grant_system(FilePlan& plan) {
  const auto grant_folder = [&](std::string_view path) {
    Location place = locate(std::string(path));
    if (place.exists && !plan.rules.may_read(place.real) && !plan.is_forgeable(place))
      plan.add(std::move(place));
  };
  for (const std::string_view path : usual_places::system) grant_folder(path);
  for (const char* path : usual_places::beside_usr) {
    const auto target = read_link(path);
    if (target ? !is_within(path_in("/", *target), "/usr") : target.error().code != ENOENT)
      grant_folder(path);
  }
  for (const std::string_view path : usual_places::devices)
    plan.add(locate(std::string(path)), {"", Access::device});
  plan.add(locate("/dev/shm"), {"", Access::write, "shared memory"});
  if (in_container()) plan.add(locate("/tmp"), {"", Access::write, "the container's /tmp"});
  // A home folder may lie in /opt or /tmp. Those of system accounts, such as /usr/sbin, are not their own.
  for (PathGrant& grant : plan.rules.grants) {
    if (plan.home != grant.path && is_within(plan.home, grant.path) &&
        (grant.access == Access::write || status_at(plan.home).st_uid == ::geteuid())) {
      grant.except = plan.home;
    }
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
        plan.add(std::move(location), std::move(grant));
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
      plan.rules.grants.push_back(std::move(grant));
    } else {
      plan.warnings.push_back(
          fmt::format("{} is not granted: it leads to {} by a link that the sandbox can change. "
                      "Name the real path in the policy",
                      shell_quoted(grant.rule), shell_quoted(grant.path)));
    }
  }
}

void shield_own_files(FilePlan& plan, const FileRequest& request) {
  const std::string reason = "execgate's own files are protected";
  for (const std::string& folder : {request.places.config, request.places.state})
    plan.shield({folder, true, reason});
  for (const std::string& folder : runtime_folders()) {
    // One named "run" lies in the state folder of a run that had another environment.
    const std::string own(base_name(folder) == "run" ? folder_of(folder) : folder);
    if (own != request.places.state && status_at(own).st_mode != 0) plan.shield({own, true, reason});
  }
  if (!is_within(request.places.runtime, request.places.state))
    plan.shield({request.places.runtime, true, reason});
  plan.shield({std::string(Places::organisation), false, reason});
  for (const std::string& file : request.protected_files) {
    if (file.empty()) continue;
    const std::string path = file.starts_with('/') ? file : path_in(real_path(".").value_or("/"), file);
    const mode_t mode = status_at(path).st_mode;
    // A socket cannot be opened, so it need not be hidden, which costs more.
    if (!S_ISCHR(mode)) plan.shield({path, S_ISREG(mode) || S_ISFIFO(mode), reason});
  }
  // Writing here would reach other processes' memory, and programs that the kernel starts outside the
  // sandbox.
  for (const char* folder : {"/proc", "/sys"}) {
    plan.rules.shields.push_back({folder, false, "the kernel's files are read-only"});
  }
}

// One for each workspace, so that one project's sandbox cannot poison another's.
std::string cache_folder(const Places& places, const std::string& workspace) {
  return fmt::format("{}/caches/{:.64}-{:016x}", places.sandbox, printable(base_name(workspace)),
                     std::hash<std::string>{}(workspace));
}

}  // namespace

Result<FilePlan> FilePlan::of(const FileRequest& request, const Environment& environment) {
  const LoadedPolicy& loaded = request.loaded;
  FilePlan plan;
  plan.rules.grants.reserve(32);
  plan.home = locate(request.places.home).real;
  plan.rules.file_write = loaded.policy.file_write;
  plan.rules.workspace = linked_git_folders(loaded.workspace);
  plan.rules.workspace.insert(plan.rules.workspace.begin(), loaded.workspace);
  grant_system(plan);
  grant_policy_entries(plan, loaded);
  plan.caches =
      TRY(plan.grant_own_folder(cache_folder(request.places, loaded.workspace), "the sandbox's caches"));
  TRY(plan_agent_state(plan, request, environment));
  shield_own_files(plan, request);
  for (const Entry& entry : loaded.policy.hide) {
    const std::string path = path_in(loaded.workspace, entry.text);
    if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) continue;
    plan.shield({path, true, "the policy hides it", entry.text, entry.layer});
  }
  return plan;
}

Result<> FilePlan::check_workspace(const FileRequest& request) const {
  const std::string& workspace = request.loaded.workspace;
  if (request.options.workspace.empty() && is_within(home, workspace)) {
    return fail(
        "the current folder, {0}, would open the whole home folder to the sandbox. Start in a project's "
        "folder, or pass --workspace {0} if that is what you want",
        shell_quoted(workspace));
  }
  for (const Shield& shield : rules.shields) {
    if (!is_within(workspace, shield.path)) continue;
    return fail("the workspace cannot lie in {}: {}", shell_quoted(shield.path), shield.reason);
  }
  return {};
}

bool FilePlan::is_forgeable(const Location& location) const {
  // Where the place that it leads to lies in the same grant, as with write: ["/"], the link gains nothing.
  return std::ranges::any_of(location.links, [&](const auto& link) { return rules.in_write_area(link); }) &&
         rules.judge_write(location.real).decision != Decision::allow;
}

void FilePlan::add(Location location, PathGrant grant) {
  // A long policy must not use up the descriptors.
  constexpr size_t most_opened = 40;
  if (location.file && opened.size() < most_opened) opened.emplace(location.real, std::move(location.file));
  grant.path = std::move(location.real);
  rules.grants.push_back(std::move(grant));
}

bool FilePlan::grant_reading(Location location) {
  if (!location.exists || is_within(home, location.real) || rules.may_read(location.real) ||
      is_forgeable(location))
    return false;
  add(std::move(location));
  return true;
}

Result<std::string> FilePlan::grant_own_folder(const std::string& path, const std::string& purpose) {
  Location location = locate(path);
  if (is_forgeable(location)) {
    return fail("{} ({}) leads to {} by a link that the sandbox can change", shell_quoted(path), purpose,
                shell_quoted(location.real));
  }
  add(std::move(location), {"", Access::write, purpose});
  return rules.grants.back().path;
}

void FilePlan::shield(Shield shield) {
  Location location = locate(shield.path);
  for (std::string& link : location.links) {
    rules.shields.push_back({std::move(link), false, shield.reason, shield.rule, shield.layer});
  }
  shield.path = std::move(location.real);
  rules.shields.push_back(std::move(shield));
}

Result<> furnish_caches(const FilePlan& plan, Environment& environment) {
  if (!plan.opened.contains(plan.caches)) TRY(make_folders(plan.caches));
  const auto is_writable = [&](std::string_view path) {
    return path.starts_with('/') && plan.rules.judge_write(path).decision == Decision::allow;
  };
  // A cache that the policy grants stays where it is.
  for (const auto& [variable, in_home] : usual_places::caches) {
    const std::string usual = path_in(plan.home, in_home);
    if (is_writable(environment.get(variable).value_or(usual))) continue;
    environment.set(variable, path_in(plan.caches, in_home.substr(in_home.starts_with('.') ? 1 : 0)));
  }
  // Or pnpm would warn, at every command, of a file that it finds and cannot read.
  const Location npm_settings = locate(path_in(plan.home, ".npmrc"));
  if (npm_settings.exists && !plan.rules.may_read(npm_settings.real) &&
      !environment.get("npm_config_userconfig") && !environment.get("NPM_CONFIG_USERCONFIG")) {
    environment.set("npm_config_userconfig", "/dev/null");
  }
  for (const std::string_view variable : usual_places::cache_overrides) {
    if (const auto value = environment.get(variable);
        value && value->starts_with('/') && !is_writable(*value)) {
      environment.unset(variable);
    }
  }
  return {};
}

}  // namespace execgate
