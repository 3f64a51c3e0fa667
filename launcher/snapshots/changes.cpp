#include "launcher/snapshots/changes.hpp"

#include <algorithm>

namespace execgate {
namespace {

bool entries_differ(const TreeEntry& before, const TreeEntry& after) {
  using enum TreeEntry::Kind;
  if (before.mode != after.mode) return true;
  if (before.kind == too_large || after.kind == too_large)
    return before.stamp.size != after.stamp.size || before.stamp.modified != after.stamp.modified;
  return before.kind != after.kind || (!before.is_folder() && before.content != after.content);
}

struct Comparison {
  Result<> compare_entries(const std::string& path, const TreeEntry* before, const TreeEntry* after) {
    const auto copy = [](const TreeEntry* entry) {
      return entry != nullptr ? std::optional(*entry) : std::nullopt;
    };
    if (before == nullptr || after == nullptr || entries_differ(*before, *after))
      changes.push_back({path, copy(before), copy(after), git_folder_size});
    // What a folder held that is left out is not known.
    const auto is_unknown = [](const TreeEntry* entry) { return entry != nullptr && !entry->is_held(); };
    if (is_unknown(before) && S_ISDIR(before->mode)) return {};
    if (is_unknown(after) && (S_ISDIR(after->mode) || after->kind == TreeEntry::Kind::hidden)) return {};
    if (is_unknown(before) && before->kind == TreeEntry::Kind::hidden) return {};
    const auto listing = [](const TreeEntry* entry) {
      return entry != nullptr && entry->is_folder() ? entry->content : "";
    };
    if (listing(before) == listing(after)) return {};
    return compare_trees(path == workspace_entry ? "" : path + "/", TRY(read_tree(objects, listing(before))),
                         TRY(read_tree(objects, listing(after))));
  }

  Result<> compare_trees(const std::string& prefix, const Tree& before, const Tree& after) {
    for (auto old_at = before.begin(), new_at = after.begin();
         old_at != before.end() || new_at != after.end();) {
      const int order = old_at == before.end()  ? 1
                        : new_at == after.end() ? -1
                                                : old_at->name.compare(new_at->name);
      const TreeEntry* old_entry = order <= 0 ? &*old_at++ : nullptr;
      const TreeEntry* new_entry = order >= 0 ? &*new_at++ : nullptr;
      TRY(compare_entries(prefix + (order <= 0 ? old_entry : new_entry)->name, old_entry, new_entry));
    }
    return {};
  }

  const Objects& objects;
  PathChanges changes{};
  size_t git_folder_size = 0;
};

}  // namespace

const TreeEntry* PathChange::left_out() const {
  return after && !after->is_held() ? &*after : before && !before->is_held() ? &*before : nullptr;
}

Result<PathChanges> compare_snapshots(const Objects& objects, const Content& before, const Content& after) {
  Comparison comparison{objects};
  const Tree new_roots = TRY(read_tree(objects, after));
  for (const TreeEntry& root : TRY(read_tree(objects, before))) {
    const TreeEntry* other = entry_named(new_roots, root.name);
    if (root.name == left_out_entry || other == nullptr) continue;
    comparison.git_folder_size = root.name == workspace_entry ? 0 : root.name.size();
    TRY(comparison.compare_entries(root.name, &root, other));
  }
  return std::move(comparison.changes);
}

bool is_chosen(std::string_view path, const Words& chosen) {
  const auto has = [&](std::string_view each) {
    return std::ranges::binary_search(chosen, each, std::less<>());
  };
  if (chosen.empty() || (!path.starts_with('/') && has(workspace_entry))) return true;
  for (size_t end = path.size(); end != 0 && end != std::string_view::npos; end = path.rfind('/', end - 1)) {
    if (has(path.substr(0, end))) return true;
  }
  return false;
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace execgate
