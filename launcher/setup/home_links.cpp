#include "engine/data/home_places.hpp"
#include "launcher/setup/home_setup.hpp"

namespace execgate {
namespace {

class GrantLinker {
 public:
  explicit GrantLinker(HomeSetup& home) : home_(home), plan_(home.plan) {
    for (const home_places::Variable& variable : home_places::variables) {
      if (!variable.reading_suffices) own_paths_.push_back(home.place(fmt::format("${}", variable.name)).own);
    }
    own_paths_.emplace_back(home_places::install_prefix);
    for (const StateFolder& state : home.request.loaded.profile->state)
      state_paths_.push_back(state.usual_place);
  }

  // `path` is in the user's home folder, and `target` is what the sandbox may use of that name.
  Result<> link(const std::string& path, const std::string& target) {
    if (!is_within(path, plan_.home) || is_within(path, home_.request.places.sandbox)) return {};
    const std::string own = path.substr(std::min(plan_.home.size() + 1, path.size()));
    const auto is_around = [&](const std::string& folder) { return is_within(own, folder); };
    if (std::ranges::any_of(linked_, is_around) || std::ranges::any_of(state_paths_, is_around)) return {};
    // The user's cache or settings folder, if it is read-only, cannot take the place of the sandbox's own.
    const bool merges = holds_any(own, state_paths_) || home_.files.has(own) ||
                        (holds_any(own, own_paths_) && !home_.is_writable(target));
    const auto names = own.empty() || merges ? list_folder(target) : Failure(Error{});
    if (names) {
      if (is_cache(own)) return {};
      for (const std::string& name : *names) TRY(link(path_in(path, name), path_in(target, name)));
      return {};
    }
    if (own.empty() || home_.files.has(own)) return {};
    linked_.push_back(own);
    return home_.files.link(own, target);
  }

  // A link of the user's, such as ~/.cargo, at a path where the private home needs a folder.
  bool is_in_the_way(const std::string& path) const {
    if (path == plan_.home || !is_within(path, plan_.home)) return false;
    const std::string own = path.substr(plan_.home.size() + 1);
    return holds_any(own, state_paths_) || home_.files.has(own) ||
           (holds_any(own, own_paths_) && !home_.is_writable(locate(path).real));
  }

 private:
  static bool holds_any(const std::string& own, const Words& paths) {
    return std::ranges::any_of(paths, [&](const std::string& path) { return is_within(path, own); });
  }

  bool is_cache(const std::string& own) const {
    const auto is_it = [&](const home_places::Store& store) { return home_.place(store.path).own == own; };
    return own == ".cache" || own == ".npm" || std::ranges::any_of(home_places::stores, is_it);
  }

  HomeSetup& home_;
  FilePlan& plan_;
  Words own_paths_;
  Words state_paths_;
  Words linked_;
};

}  // namespace

Result<> link_grants(HomeSetup& home) {
  FilePlan& plan = home.plan;
  const auto is_in_home = [&](const std::string& path) { return is_within(path, plan.home); };
  if (plan.replaces_home && std::ranges::none_of(plan.links, is_in_home)) return {};
  GrantLinker linker(home);
  std::set<std::string> granted(plan.rules.workspace.begin(), plan.rules.workspace.end());
  for (const PathGrant& grant : plan.rules.grants)
    granted.insert(grant.covers(plan.home) ? plan.home : grant.path);
  if (!plan.replaces_home) {
    for (const std::string& path : granted) TRY(linker.link(path, path));
  }
  for (const std::string& path : std::set(plan.links)) {
    if (!linker.is_in_the_way(path)) {
      if (!plan.replaces_home) TRY(linker.link(path, path));
      continue;
    }
    plan.links.erase(path);
    const std::string real = locate(path).real;
    for (const std::string& target : granted) {
      if (is_within(target, real)) TRY(linker.link(path + target.substr(real.size()), target));
    }
  }
  return {};
}

}  // namespace execgate
