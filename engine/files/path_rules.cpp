#include "engine/files/path_rules.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace execgate {
namespace {

// Only `*` is a wildcard, since brackets are common in the names of routes.
bool matches_name(const std::string& pattern, std::string_view name, int flags) {
  std::string escaped;
  for (const char c : pattern)
    escaped += c == '[' || c == '?' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return ::fnmatch(escaped.c_str(), std::string(name).c_str(), flags) == 0;
}

enum class Match { none, possibly_below, whole };

// A match for a folder is one for all in it.
Match match_start(std::span<const std::string> pattern, std::string_view path, int flags = 0) {
  // Bit N: the first N components of the pattern match the names so far.
  std::vector<bool> reached(pattern.size() + 1);
  reached[0] = true;
  for (const std::string_view name : split(path, '/')) {
    std::vector<bool> next(reached.size());
    for (size_t at = 0; at < pattern.size(); ++at) {
      if (!reached[at]) continue;
      if (pattern[at] == "**") {
        next[at] = reached[at + 1] = true;
      } else if (matches_name(pattern[at], name, flags)) {
        next[at + 1] = true;
      }
    }
    if (reached.back() || next.back()) return Match::whole;
    reached = std::move(next);
  }
  return std::ranges::count(reached, true) > 0 ? Match::possibly_below : Match::none;
}

bool is_within_any(std::string_view path, const Words& folders) {
  return std::ranges::any_of(folders, [&](const auto& folder) { return is_within(path, folder); });
}

const std::string* workspace_around(const PathRules& rules, std::string_view path) {
  const auto found =
      std::ranges::find_if(rules.workspace, [&](const auto& root) { return is_within(path, root); });
  return found == rules.workspace.end() ? nullptr : &*found;
}

// Inside the workspace, only a grant of a part of it overrides `fileWrite`, and never the organisation's.
bool overrides_file_write(const PathRules& rules, const PathGrant& grant, const std::string& workspace) {
  return grant.path.size() > workspace.size() &&
         (!rules.file_write.is_organisations || grant.layer == Layer::organisation);
}

Ruling refusal_by(const ProtectedPath& protection) {
  return {Decision::deny, Basis::rule, protection.rule, protection.layer, protection.reason};
}

Ruling outside_ruling(std::string_view path) {
  return {.decision = Decision::deny,
          .by = Basis::fallback,
          .reason = "it lies outside the workspace and filesystem.write",
          .missing = {"filesystem.write", std::string(folder_of(path))}};
}

Ruling workspace_ruling(const Setting& setting) {
  if (!setting.layer) return {setting.decision, Basis::fallback};
  return {setting.decision, Basis::rule, std::string("fileWrite: ").append(name_of(setting.decision)),
          setting.layer, setting.decision == Decision::deny ? "the workspace is read-only" : ""};
}

}  // namespace

bool PathGrant::covers(std::string_view other) const {
  return is_within(other, path) && !is_within_any(other, except);
}

bool ProtectedPath::covers(std::string_view other) const {
  return is_within(other, path) && !is_within_any(other, except) &&
         (pattern.empty() || match_start(pattern, other.substr(path.size())) == Match::whole);
}

bool ProtectedPath::matches_but_for_case(std::string_view other) const {
  return !pattern.empty() && is_within(other, path) &&
         match_start(pattern, other.substr(path.size()), FNM_CASEFOLD) == Match::whole;
}

bool ProtectedPath::reaches_into(std::string_view folder) const {
  return is_within(path, folder) || (!pattern.empty() && is_within(folder, path) &&
                                     match_start(pattern, folder.substr(path.size())) != Match::none);
}

bool PathRules::is_private(std::string_view path) const {
  size_t innermost = 0;
  for (const std::string& folder : private_folders) {
    if (is_within(path, folder)) innermost = std::max(innermost, folder.size());
  }
  const auto overlays = [&](const std::string& granted) {
    return granted.size() >= innermost && is_within(path, granted);
  };
  return innermost > 0 && std::ranges::none_of(workspace, overlays) &&
         std::ranges::none_of(grants, overlays, &PathGrant::path);
}

const ProtectedPath* PathRules::hiding(std::string_view path) const {
  const auto found = std::ranges::find_if(protected_paths, [&](const ProtectedPath& protection) {
    return protection.hidden && protection.covers(path);
  });
  return found == protected_paths.end() || is_private(path) ? nullptr : &*found;
}

bool PathRules::may_read(std::string_view path) const {
  return hiding(path) == nullptr &&
         (workspace_around(*this, path) != nullptr || is_private(path) ||
          std::ranges::any_of(grants, [&](const PathGrant& grant) { return grant.covers(path); }));
}

bool PathRules::in_write_area(std::string_view path) const {
  return workspace_around(*this, path) != nullptr || is_private(path) ||
         std::ranges::any_of(grants, [&](const PathGrant& grant) {
           return grant.access == Access::write && grant.covers(path);
         });
}

Ruling PathRules::judge_write(std::string_view path) const {
  if (is_private(path)) return {Decision::allow, Basis::fallback};
  for (const ProtectedPath& protection : protected_paths) {
    if (protection.covers(path)) return refusal_by(protection);
  }
  const std::string* root = workspace_around(*this, path);
  if (root != nullptr && file_write.decision == Decision::allow) return workspace_ruling(file_write);
  for (const PathGrant& grant : grants) {
    if (grant.access == Access::write && grant.covers(path) &&
        (root == nullptr || overrides_file_write(*this, grant, *root))) {
      return {Decision::allow, grant.layer ? Basis::rule : Basis::fallback, grant.rule, grant.layer};
    }
  }
  return root != nullptr ? workspace_ruling(file_write) : outside_ruling(path);
}

Ruling PathRules::judge_replacement(std::string_view path) const {
  Ruling ruling = judge_write(path);
  if (ruling.decision == Decision::deny) return ruling;
  if (!in_write_area(folder_of(path))) return outside_ruling(path);
  for (const ProtectedPath& protection : protected_paths) {
    if (!is_within(protection.path, path) || is_private(protection.path)) continue;
    ruling = refusal_by(protection);
    ruling.reason = "it holds " + printable(protection.path) + ", which is protected";
    return ruling;
  }
  if (file_write.decision != Decision::allow &&
      std::ranges::any_of(workspace, [&](const auto& root) { return is_within(root, path); })) {
    ruling = workspace_ruling(file_write);
    ruling.decision = Decision::deny;
    ruling.reason = "the workspace cannot be moved";
  }
  return ruling;
}

std::optional<ProtectedPath> PathRules::find_hole() const {
  // Mounts make the private view's holes, but for hidden files, which the user's editor may replace.
  const bool has_mounts = !private_folders.empty();
  for (const PathGrant& grant : grants) {
    if (!has_mounts && grant.access == Access::write && !grant.except.empty())
      return ProtectedPath{grant.except[0]};
  }
  for (const ProtectedPath& protection : protected_paths) {
    const auto overlaps = [&](const std::string& granted) { return protection.reaches_into(granted); };
    if (protection.hidden && (protection.layer || !has_mounts) &&
        (std::ranges::any_of(workspace, overlaps) ||
         std::ranges::any_of(grants, overlaps, &PathGrant::path))) {
      return protection;
    }
  }
  for (const ProtectedPath& protection : protected_paths) {
    // Its own /proc is writable, for what the broker lets through.
    if ((!has_mounts || protection.path == "/proc") && in_write_area(protection.path)) return protection;
  }
  if (file_write.decision == Decision::allow) return std::nullopt;
  for (const PathGrant& grant : grants) {
    for (const std::string& root : workspace) {
      if (grant.access == Access::write && grant.path != root && is_within(root, grant.path))
        return ProtectedPath{root, false};
    }
  }
  return std::nullopt;
}

Brokering PathRules::brokering() const {
  if (hides_command_lines) return Brokering::changes_and_reads;
  if (const auto hole = find_hole()) return hole->hidden ? Brokering::changes_and_reads : Brokering::changes;
  // Under `deny` Landlock alone would do, but it gives no reason and leaves no record.
  return file_write.decision == Decision::allow && !if_enforced ? Brokering::none : Brokering::changes;
}

}  // namespace execgate
