#include <sys/file.h>
#include <sys/xattr.h>

#include "engine/data/home_places.hpp"
#include "launcher/base/temporary_folder.hpp"
#include "launcher/setup/home_setup.hpp"

namespace execgate {
namespace {

// Two mounts cannot share a work folder, so each live run has a numbered one.
Result<std::pair<std::string, Fd>> take_work_folder(const std::string& records) {
  for (int number = 0;; ++number) {
    std::string path = fmt::format("{}/work/{}", records, number);
    TRY(make_folders(path));
    Fd folder = TRY(open_file(path, O_RDONLY | O_DIRECTORY));
    if (::flock(folder.get(), LOCK_EX | LOCK_NB) == 0) return std::pair(std::move(path), std::move(folder));
    if (errno != EWOULDBLOCK) return system_failure(path);
  }
}

// An opaque folder in the upper layer covers the user's of that name.
Result<> leave_out(const home_places::Store& store, const std::string& lower, const UntrustedFolder& layers,
                   const std::string& name, const std::string& upper) {
  for (const std::string_view glob : split(store.left_out, ' ')) {
    for (const std::string& path : paths_matching(path_in(lower, glob))) {
      if (::access((path + "/.").c_str(), F_OK) != 0) continue;
      TRY(layers.make_folder(path_in(name, base_name(path))));
      TRY(checked(::lsetxattr(path_in(upper, base_name(path)).c_str(), "user.overlay.opaque", "y", 1, 0),
                  printable(path)));
    }
  }
  return {};
}

bool holds_hidden_path(const PathRules& rules, const std::string& folder) {
  return std::ranges::any_of(rules.protected_paths, [&](const ProtectedPath& path) {
    return path.hidden && path.reaches_into(folder);
  });
}

}  // namespace

Result<Fd> plan_downloads(HomeSetup& home) {
  FilePlan& plan = home.plan;
  std::pair<std::string, Fd> work;
  for (const home_places::Store& store : home_places::stores) {
    const HomePlace place = home.place(store.path);
    const std::string lower = place.own.empty() ? "" : home.source(place.users);
    const std::string target = store.path == home_places::pnpm_store ? place.users : home.inside(place.own);
    if (lower.empty() || is_within(plan.home, lower) || home.is_writable(lower) || home.is_writable(target) ||
        holds_hidden_path(plan.rules, lower) || ::access((lower + "/.").c_str(), R_OK) != 0)
      continue;
    if (!work.second) work = TRY(take_work_folder(home.records));
    std::string name = place.own;
    std::ranges::replace(name, '/', '-');
    const std::string upper = home.records + "/downloads/" + name;
    const auto layers = TRY(UntrustedFolder::open(home.records + "/downloads"));
    // What the sandbox downloaded before the user had such a store stays in use.
    if (layers.status(name).st_mode == 0 && S_ISDIR(home.folder.status(place.own).st_mode))
      std::ignore = home.folder.move(place.own, layers, name);
    TRY(layers.make_folder(name));
    if (!leave_out(store, lower, layers, name, upper)) continue;
    if (is_within(target, plan.home)) TRY(home.folder.make_folder(target.substr(plan.home.size() + 1)));
    remove_tree(work.second.get(), name + "/work");
    TRY(make_folders(path_in(work.first, name)));
    plan.overlays.push_back({target, lower, upper, path_in(work.first, name)});
  }
  return std::move(work.second);
}

}  // namespace execgate
