#include "launcher/state/places.hpp"

#include "launcher/base/io.hpp"
#include "launcher/kernel/lineage.hpp"
#include "launcher/state/accounts.hpp"

namespace execgate {
namespace {

std::string absolute_variable(const char* name, std::string otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && value[0] == '/' ? value : std::move(otherwise);
}

std::string home_folder() {
  std::string home = absolute_variable("HOME", "");
  if (home.empty()) home = account_of(::geteuid()).value_or(Account{}).home;
  return home.empty() ? "/" : home;
}

std::string usual_state(const std::string& home) {
  return home + "/.local/state/execgate";
}

// For a user with no writable home, as in a read-only container. /var/tmp comes first, since a container's
// sandbox can write the others, and hiding the state there makes every open slow.
Words spare_folders(uid_t user) {
  return {fmt::format("/var/tmp/execgate-{}", user), fmt::format("/tmp/execgate-{}", user),
          fmt::format("/dev/shm/execgate-{}", user)};
}

bool is_own_folder(const std::string& path, int flags) {
  struct stat status{};
  return ::fstatat(AT_FDCWD, path.c_str(), &status, flags) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == ::geteuid() && ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0;
}

}  // namespace

Environment own_environment() {
  Words entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return Environment(std::move(entries));
}

Result<Places> Places::find() {
  Places places;
  places.home = home_folder();
  places.config = absolute_variable("XDG_CONFIG_HOME", places.home + "/.config") + "/execgate";
  places.state = absolute_variable("XDG_STATE_HOME", places.home + "/.local/state") + "/execgate";
  places.sandbox = places.state + "-sandbox";
  // An outer run keeps the usual folders from this one, and gives it a TMPDIR.
  const bool nested = Lineages::is_in_any_run(::getpid());
  if (nested ||
      !(is_own_folder(places.state, 0) || (make_folders(places.state) && is_own_folder(places.state, 0)))) {
    Words spares =
        nested ? Words{fmt::format("{}/execgate-{}", absolute_variable("TMPDIR", "/tmp"), ::geteuid())}
               : spare_folders(::geteuid());
    // One that is in use stays in use.
    std::ranges::rotate(spares, std::ranges::find_if(spares, [](const auto& path) {
                          return is_own_folder(path, AT_SYMLINK_NOFOLLOW);
                        }));
    const auto spare = std::ranges::find_if(spares, [](const auto& path) {
      return make_folders(path) && is_own_folder(path, AT_SYMLINK_NOFOLLOW);
    });
    if (spare == spares.end()) {
      return fail("cannot make the state folder {}: set XDG_STATE_HOME to a writable folder",
                  printable(places.state));
    }
    if (!nested && ::access(places.state.c_str(), F_OK) == 0) places.unusable_state = places.state;
    places.state = *spare + "/state";
    places.sandbox = *spare + "/sandbox";
    TRY(make_folders(places.state));
  }
  const std::string runtime = absolute_variable("XDG_RUNTIME_DIR", "");
  places.runtime = !nested && !runtime.empty() && is_own_folder(runtime, 0) ? runtime + "/execgate"
                                                                            : places.state + "/run";
  return places;
}

Words runtime_folders() {
  Words folders;
  const auto add = [&](const std::string& folder) {
    if (folder.starts_with('/') && std::ranges::count(folders, folder) == 0) folders.push_back(folder);
  };
  const auto add_user = [&](uid_t user, const std::string& home) {
    add(fmt::format("/run/user/{}/execgate", user));
    add(usual_state(home) + "/run");
    for (const auto& spare : spare_folders(user)) add(spare + "/state/run");
  };
  add(absolute_variable("XDG_RUNTIME_DIR", ".") + "/execgate");
  add(absolute_variable("XDG_STATE_HOME", ".") + "/execgate/run");
  add_user(::geteuid(), home_folder());
  return folders;
}

Words runtime_folders_of_all_users() {
  Words folders = runtime_folders();
  for (const Account& account : all_accounts()) folders.push_back(usual_state(account.home) + "/run");
  for (const std::string& user : list_folder("/run/user").value_or(Words{})) {
    folders.push_back("/run/user/" + user + "/execgate");
  }
  for (const auto& spare : spare_folders(0)) {
    const std::string shared(folder_of(spare));
    for (const std::string& name : list_folder(shared).value_or(Words{})) {
      if (name.starts_with("execgate-")) folders.push_back(fmt::format("{}/{}/state/run", shared, name));
    }
  }
  std::ranges::sort(folders);
  folders.erase(std::unique(folders.begin(), folders.end()), folders.end());
  return folders;
}

Result<std::string> find_workspace(const std::string& option) {
  auto path = real_path((option.empty() ? "." : option) + "/");
  if (!path) return fail("cannot use the workspace {}", path.error().message);
  return path;
}

}  // namespace execgate
