#include "launcher/setup/hidden_files.hpp"

#include <algorithm>

#include "engine/wire/git_config.hpp"
#include "engine/wire/git_index.hpp"
#include "launcher/base/tree_walk.hpp"
#include "launcher/setup/git_access.hpp"

namespace execgate {
namespace {

// Visits what a pattern matches, the nearest first. False where it was stopped, or the tree is too large to
// search at each start.
bool each_match(const ProtectedPath& hidden,
                const std::function<Walk(const std::string&, unsigned char)>& visit) {
  constexpr size_t max_entries = 5000;
  size_t entries = 0;
  return walk_tree(hidden.path, [&](const std::string& path, unsigned char type) {
    if (++entries > max_entries) return Walk::stop;
    if (hidden.covers(path)) return visit(path, type);
    return type != DT_DIR || base_name(path) == ".git" || base_name(path) == "node_modules" ||
                   !hidden.reaches_into(path)
               ? Walk::skip
               : Walk::go_on;
  });
}

bool matches_nothing(const ProtectedPath& hidden) {
  if (::access(hidden.path.c_str(), F_OK) != 0) return errno == ENOENT || errno == ENOTDIR;
  return !hidden.pattern.empty() && each_match(hidden, [](auto&&...) { return Walk::stop; });
}

Result<> find_tracked(const PathRules& rules, std::set<std::string>& tracked) {
  constexpr size_t max_index_size = size_t{1} << 30U;
  std::string top = rules.workspace[0];
  while (top != "/" && git_folder_of(top).empty()) top = folder_of(top);
  const std::string folder = git_folder_of(top);
  if (folder.empty() || ::access((folder + "/index").c_str(), F_OK) != 0) return {};
  const std::string index = TRY(read_regular_file(folder + "/index", max_index_size, Links::follow));
  const auto is_sha256 = [](const GitSetting& setting) {
    return setting.key == "objectformat" && setting.value == "sha256";
  };
  const std::string common = rules.workspace.size() > 1 ? rules.workspace[1] : folder;
  const bool long_hashes =
      std::ranges::any_of(parse_git_config(read_plain_file(common + "/config").value_or("")), is_sha256);
  return each_indexed_path(index, long_hashes ? 32 : 20, [&](const std::string& name) {
    std::string path = path_in(top, name);
    if (rules.hiding(path) != nullptr) tracked.insert(std::move(path));
  });
}

}  // namespace

Words links_matching(const ProtectedPath& hidden) {
  Words links;
  if (hidden.pattern.empty()) return links;
  each_match(hidden, [&](const std::string& path, unsigned char type) {
    if (type == DT_LNK) links.push_back(path);
    return Walk::skip;
  });
  return links;
}

std::set<std::string> review_hidden_files(FilePlan& plan) {
  const std::string& workspace = plan.rules.workspace[0];
  bool hides_in_workspace = false;
  for (const ProtectedPath& hidden : plan.rules.protected_paths) {
    if (!hidden.hidden || !hidden.layer) continue;
    const bool is_here = hidden.reaches_into(workspace);
    hides_in_workspace |= is_here;
    // A policy for many machines names places that some of them lack.
    if ((is_here || hidden.layer == Layer::run) && matches_nothing(hidden)) {
      plan.warnings.push_back(
          fmt::format("filesystem.hide names {}, which matches nothing yet", shell_quoted(hidden.rule)));
    }
  }
  std::set<std::string> tracked;
  if (const auto found = hides_in_workspace ? find_tracked(plan.rules, tracked) : Result<>(); !found) {
    plan.warnings.push_back("cannot tell whether git tracks a hidden file: " + found.error().message);
  }
  if (!tracked.empty()) {
    plan.warnings.push_back(
        fmt::format("git tracks the hidden file {}{}, so the sandbox can read it in the history",
                    shell_quoted(*tracked.begin()),
                    tracked.size() > 1 ? fmt::format(" and {} more", tracked.size() - 1) : ""));
  }
  return tracked;
}

}  // namespace execgate
