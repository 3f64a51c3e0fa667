#include "launcher/snapshots/review.hpp"

#include <algorithm>

#include "engine/changes/self_running.hpp"
#include "engine/commands/pattern.hpp"

namespace execgate {
namespace {

constexpr uint64_t max_settings_size = uint64_t{4} << 20U;

std::string first_few(Words items, size_t most) {
  if (items.size() <= most) return join(items, ", ");
  return fmt::format("{} and {} more", join(std::span(items).first(most), ", "), items.size() - most);
}

// Nothing where it is there, but not as a small file.
Result<std::optional<std::string>> settings_text(const Objects& objects,
                                                 const std::optional<TreeEntry>& entry) {
  if (!entry) return "";
  if (entry->kind != TreeEntry::Kind::file || entry->stamp.size > max_settings_size) return std::nullopt;
  return TRY(objects.read(entry->content));
}

// The workspace's files that the repository's settings name, or that its hooks are links to.
Result<Words> files_that_git_runs(const Objects& objects, const Content& top) {
  const Tree roots = TRY(read_tree(objects, top));
  const std::optional<TreeEntry> git =
      roots.back().name.starts_with('/') ? roots.back() : TRY(entry_at(objects, top, ".git"));
  const Tree inside = git && git->is_folder() ? TRY(read_tree(objects, git->content)) : Tree();
  Words paths;
  if (const TreeEntry* config = entry_named(inside, "config"))
    paths = paths_that_git_runs(TRY(settings_text(objects, *config)).value_or(""));
  if (const TreeEntry* hooks = entry_named(inside, "hooks")) {
    if (hooks->kind == TreeEntry::Kind::link) paths.push_back(clean_path(".git/" + hooks->content));
    for (const TreeEntry& hook : hooks->is_folder() ? TRY(read_tree(objects, hooks->content)) : Tree()) {
      if (hook.kind == TreeEntry::Kind::link) paths.push_back(clean_path(".git/hooks/" + hook.content));
    }
  }
  std::erase(paths, "");
  return paths;
}

Result<std::string> what_runs_outside(const Objects& objects, const PathChange& change,
                                      const Words& run_by_git) {
  if (!change.after || change.after->is_folder()) return "";
  const std::string path = change.path_in_repository();
  std::string kind(self_running_kind(path));
  if (kind.empty()) {
    if (std::ranges::any_of(run_by_git, [&](const auto& each) { return is_within(path, each); }))
      return "git's settings or hooks name it";
    return change.after->kind == TreeEntry::Kind::link && holds_self_running(path) ? "a link to settings"
                                                                                   : "";
  }
  const auto before = TRY(settings_text(objects, change.before));
  const auto after = TRY(settings_text(objects, change.after));
  auto names = before && after ? changed_settings(path, *before, *after) : std::nullopt;
  if (!names) return kind;
  if (names->empty()) return "";
  for (std::string& name : *names) name = printable(name.substr(0, 60));
  return kind + ": " + first_few(*names, 4);
}

bool is_worth_showing(const PathChange& change) {
  using enum TreeEntry::Kind;
  const auto is_any = [&](TreeEntry::Kind kind) {
    return (change.before && change.before->kind == kind) || (change.after && change.after->kind == kind);
  };
  if (is_any(hidden)) return false;
  if (change.before && change.after) return true;
  return !is_any(special) &&
         !(is_any(folder) && !(change.before ? change.before : change.after)->content.empty());
}

}  // namespace

Result<Review> review_changes(const Objects& objects, const Content& before, const Content& after,
                              const Words& chosen) {
  PathChanges changes = TRY(compare_snapshots(objects, before, after));
  const Words run_by_git = changes.empty() ? Words() : TRY(files_that_git_runs(objects, after));
  Words chosen_in_git = chosen;
  std::erase_if(chosen_in_git, [](const std::string& path) { return !part_in_git_folder(path); });
  Review review;
  for (PathChange& change : changes) {
    if (!is_chosen(change.path, chosen) || !is_worth_showing(change)) continue;
    std::string runs_outside = TRY(what_runs_outside(objects, change, run_by_git));
    const std::string path = change.path_in_repository();
    const auto part = part_in_git_folder(path);
    if (!part || !runs_outside.empty() || !self_running_kind(path).empty() ||
        (!chosen_in_git.empty() && is_chosen(change.path, chosen_in_git))) {
      review.changes.push_back({std::move(change), std::move(runs_outside)});
    } else {
      review.has_new_history |= is_git_history(*part);
    }
  }
  return review;
}

Result<std::string> left_out_line(const Objects& objects, const Content& top) {
  Tree entries = TRY(left_out_of(objects, top));
  std::erase_if(entries, [](const TreeEntry& entry) { return entry.kind == TreeEntry::Kind::hidden; });
  // What cannot be rebuilt matters more.
  std::ranges::sort(entries, {}, [](const TreeEntry& entry) {
    return std::pair(entry.kind == TreeEntry::Kind::rebuildable, std::string_view(entry.name));
  });
  Words items;
  for (const TreeEntry& entry : entries)
    items.push_back(fmt::format("{} ({})", shell_quoted(entry.name), entry.why_left_out()));
  return items.empty() ? "" : "left out of the snapshots: " + first_few(items, 4);
}

std::string workspace_flag(const std::string& workspace) {
  return real_path(".").value_or("") == workspace ? "" : " --workspace " + shell_quoted(workspace);
}

Result<Words> summary_of_run(const Objects& objects, const std::string& workspace, const Content& start,
                             const Content& end) {
  constexpr size_t max_listed = 20;
  Review review = TRY(review_changes(objects, start, end));
  // So that many others cannot push git's out of the list.
  std::ranges::sort(review.changes, {}, [](const ReviewedChange& each) {
    return std::pair(!each.runs_outside.starts_with(git_settings_kind) && each.runs_outside != git_hook_kind,
                     std::string_view(each.change.path));
  });
  Words lines;
  size_t running = 0;
  for (const auto& [change, runs_outside] : review.changes) {
    if (runs_outside.empty()) continue;
    if (running == 0) lines.emplace_back("check these changes, which run by themselves outside the sandbox:");
    if (++running <= max_listed)
      lines.push_back(fmt::format("  {} ({})", shell_quoted(change.path), runs_outside));
  }
  if (running > max_listed)
    lines.push_back(fmt::format("  and {} more, in `execgate diff --stat`", running - max_listed));

  Words news;
  Words paths;
  for (const ReviewedChange& each : review.changes) paths.push_back(shell_quoted(each.change.path));
  if (!paths.empty())
    news.push_back(fmt::format("{} changed ({})", counted(paths.size(), "file"), first_few(paths, 3)));
  if (review.has_new_history) news.emplace_back("git's history changed");
  if (!news.empty()) {
    lines.push_back(fmt::format("{0}: see `execgate diff{1}`, or `execgate undo{1}`", join(news, ", and "),
                                workspace_flag(workspace)));
    if (std::string line = TRY(left_out_line(objects, end)); !line.empty()) lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace execgate
