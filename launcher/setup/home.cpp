#include "launcher/setup/home.hpp"

#include "engine/data/home_places.hpp"
#include "launcher/base/temporary_folder.hpp"
#include "launcher/setup/home_setup.hpp"

namespace execgate {
namespace {

void set_home_variables(const HomeSetup& home) {
  const Environment& given = home.request.environment;
  if (!home.plan.replaces_home || given.get("HOME") != home.request.places.home)
    home.variables.set("HOME", home.inside());
  for (const home_places::Variable& variable : home_places::variables) {
    const HomePlace place = home.place(fmt::format("${}", variable.name));
    const auto value = home.given_variable(variable.name);
    if (value && value->starts_with('/') && !place.own.empty())
      home.set_variable(variable.name, home.inside(place.own));
  }
  // Java finds the home folder in the account, whatever HOME says.
  if (!home.plan.replaces_home) {
    home.variables.set("MAVEN_OPTS",
                       fmt::format("{} -Duser.home={}", given.get("MAVEN_OPTS").value_or(""), home.inside()));
    if (const HomePlace gradle = home.place("$GRADLE_USER_HOME"); !gradle.own.empty())
      home.variables.set("GRADLE_USER_HOME", home.inside(gradle.own));
  }
  // Only pnpm's settings file can say where its store is without a warning from npm.
  if (!home.place(home_places::pnpm_store).own.empty())
    home.set_variable("npm_config_store_dir", std::nullopt);

  const std::string prefix = home.inside(home_places::install_prefix);
  const auto is_left_to_user = [&](std::string_view name) {
    const std::string value(home.given_variable(name).value_or(""));
    return value.starts_with('/') && home.is_writable(locate(value).real);
  };
  if (!is_left_to_user("npm_config_prefix")) home.set_variable("npm_config_prefix", std::nullopt);
  for (const home_places::Variable& installer : home_places::installers) {
    if (!is_left_to_user(installer.name))
      home.set_variable(installer.name, prefix + std::string(installer.usual_path));
  }
  if (const auto path = given.get("PATH"))
    home.variables.set("PATH", fmt::format("{}:{}:{}/bin", *path, home.inside(".local/bin"), prefix));
}

// Nothing is needed where the sandbox can write the user's own.
Result<Fd> replace_users_home(HomeSetup& home) {
  migrate_caches(home);
  TRY(carry_tool_settings(home));
  TRY(carry_git_settings(home));
  TRY(link_grants(home));
  home.files.remove_stale();
  TRY(home.files.save());
  set_home_variables(home);
  TRY(unlink_from_stores(home));
  return home.plan.replaces_home ? plan_downloads(home) : Fd();
}

void protect_in_home(HomeSetup& home) {
  for (const std::string& own : home.read_only) {
    if (home.plan.replaces_home) {
      if (home.folder.status(own).st_mode != 0) home.plan.read_only_in_home.push_back(own);
    } else if (home.request.holds_calls()) {
      home.plan.protect({home.inside(own), false, "the user's hooks and servers are read-only"});
    }
  }
}

// Mount points are empty, and so do not count.
bool has_new_file(const UntrustedFolder& folder, const std::string& path, const timespec& since,
                  int& budget) {
  const struct stat status = folder.status(path);
  if (--budget < 0) return false;
  if (!S_ISDIR(status.st_mode))
    return S_ISREG(status.st_mode) && status.st_size > 0 &&
           std::pair(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) >= std::pair(since.tv_sec, since.tv_nsec);
  return std::ranges::any_of(folder.list(path), [&](const std::string& name) {
    return has_new_file(folder, path_in(path, name), since, budget);
  });
}

Words files_left_behind(const UntrustedFolder& folder, const HomeInUse& home) {
  const std::string workspace =
      is_within(home.workspace, home.users_home) ? home.workspace.substr(home.users_home.size()) : "";
  Words left;
  for (size_t end = 0; end != std::string::npos; end = workspace.find('/', end + 1)) {
    const std::string above = end == 0 ? "" : workspace.substr(1, end);
    for (const std::string& name : folder.list(above.substr(0, above.size() - 1))) {
      const bool is_profile =
          end == 0 && std::ranges::count(split(home_places::shell_profiles, ' '), name) > 0;
      if ((name.starts_with('.') && !is_profile) || std::ranges::count(home.tool_folders, above + name) > 0 ||
          is_within(workspace, "/" + above + name))
        continue;
      if (int budget = 500; has_new_file(folder, above + name, home.start, budget))
        left.push_back("~/" + above + name);
    }
  }
  std::ranges::sort(left);
  return left;
}

}  // namespace

Result<std::unique_ptr<HomeInUse>> prepare_home(FilePlan& plan, const SetupRequest& request,
                                                EnvironmentChanges& variables, SettingsSecrets& secrets) {
  auto in_use = std::make_unique<HomeInUse>();
  in_use->path = plan.private_home;
  in_use->users_home = plan.home;
  if (!is_within(request.loaded.workspace, locate(request.places.sandbox).real))
    in_use->workspace = request.loaded.workspace;
  ::clock_gettime(CLOCK_REALTIME_COARSE, &in_use->start);
  const std::string records =
      path_in(locate(request.places.sandbox).real + "/records", base_name(plan.private_home));
  TRY(make_folders(records));
  const Fd lock = TRY(lock_folder(records));
  const auto folder = TRY(UntrustedFolder::open(plan.private_home));
  // A program that gives up root must still reach a workspace below it.
  if (struct stat users{}; ::stat(plan.home.c_str(), &users) == 0)
    ::chmod(plan.private_home.c_str(), S_IRWXU | (users.st_mode & 0055U));
  HomeSetup home{
      plan, request, variables, secrets, folder, records, CarriedFiles(folder, records + "/carried")};
  for (const home_places::Variable& variable : home_places::variables)
    in_use->tool_folders.push_back(home.place(fmt::format("${}", variable.name)).own);
  const auto fill = [&]() -> Result<> {
    in_use->logins = TRY(prepare_agent_state(home));
    if (request.options.confine_files && !home.is_writable(plan.home))
      in_use->overlay_lock = TRY(replace_users_home(home));
    protect_in_home(home);
    return {};
  };
  if (const auto filled = fill(); !filled) {
    if (filled.error().code == 0) return Failure(filled.error());
    return fail("cannot prepare the sandbox's home folder, {}: {}", shell_quoted(plan.private_home),
                filled.error().message);
  }
  return in_use;
}

HomeInUse::~HomeInUse() {
  constexpr size_t max_named = 5;
  // The kernel gives these no mode at all, which stops `rm -r` and backups.
  for (const std::string& name :
       overlay_lock ? list_folder(fd_link(overlay_lock.get())).value_or(Words{}) : Words{})
    remove_tree(overlay_lock.get(), name + "/work");
  const auto folder = UntrustedFolder::open(path);
  if (!folder) return;
  for (const SharedLogin& login : logins) {
    // An agent logs out by deleting the file.
    if (folder->status(login.own).st_mode == 0 && S_ISDIR(folder->status(folder_of(login.own)).st_mode))
      ::unlink(login.shared.c_str());
    if (const auto kept = link_login(*folder, login); !kept)
      report("cannot share the agent's login: " + kept.error().message);
  }
  Words left = files_left_behind(*folder, *this);
  if (left.empty()) return;
  const std::string more =
      left.size() > max_named ? fmt::format(" and {} more", left.size() - max_named) : "";
  left.resize(std::min(left.size(), max_named));
  report(fmt::format("the sandbox wrote {}{} in its own home folder, which is {}",
                     printable(join(left, ", ")), more, shell_quoted(path)));
}

}  // namespace execgate
