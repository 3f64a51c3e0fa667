#include <algorithm>
#include <cstdio>
#include <ranges>

#include "engine/changes/self_running.hpp"
#include "launcher/cli/confirmation.hpp"
#include "launcher/cli/snapshot_access.hpp"
#include "launcher/snapshots/restore.hpp"
#include "launcher/snapshots/review.hpp"
#include "launcher/snapshots/workspace_lock.hpp"

namespace execgate {
namespace {

constexpr int exit_declined = 1;
constexpr size_t max_listed_steps = 200;
constexpr ptrdiff_t max_listed_in_folder = 20;
constexpr size_t max_listed_failures = 20;

Result<Snapshot> undo_target(const WorkspaceHistory& history, const Arguments& arguments) {
  if (!arguments.has("--to")) return history.newest_start();
  for (const Snapshot& each : history.snapshots) {
    if (std::to_string(each.id) == arguments.one("--to")) return each;
  }
  return fail("there is no snapshot {}; `execgate snapshots` lists them",
              shell_quoted(arguments.one("--to")));
}

using PathSet = std::set<std::string, std::less<>>;

// The paths that are neither as the target's run left them, nor as the last undo did.
Result<PathSet> changed_after_run(const WorkspaceHistory& history, const Snapshot& target,
                                  const Content& now) {
  const auto changed_since = [&](const Snapshot& earlier) -> Result<PathSet> {
    PathSet paths;
    for (PathChange& change : TRY(compare_snapshots(history.store->objects(), earlier.top, now)))
      paths.insert(std::move(change.path));
    return paths;
  };
  PathSet paths = TRY(changed_since(history.last_of_run(target.run)));
  const Snapshot& last = history.snapshots.back();
  const auto restored = std::ranges::find(history.snapshots, last.goes_to, &Snapshot::id);
  // What a later snapshot holds may be the user's own work, which an undo has only brought back.
  if (restored == history.snapshots.end() || restored->id > history.last_of_run(target.run).id) return paths;
  const PathSet since_undo = TRY(changed_since(*restored));
  std::erase_if(paths, [&](const std::string& path) { return !since_undo.contains(path); });
  return paths;
}

// Branches and other worktrees are named, as they may be someone else's work. The rest of git's own files
// share a line; among later changes, only its objects do.
std::string step_line(const PathChange& step, bool is_later) {
  const bool is_folder = (step.after ? step.after : step.before)->is_folder();
  const std::string_view part = part_in_git_folder(step.path).value_or("");
  const bool is_named = part.empty() || !self_running_kind(step.path).empty() ||
                        (is_later ? !part.starts_with("objects/") : is_git_history(part) && !is_folder);
  if (!is_named) {
    const std::string folder =
        step.path.substr(0, step.path.size() - part.size()) + (is_later ? "objects/" : "");
    return fmt::format("  revert   {} (git's own files)", shell_quoted(folder));
  }
  const char* verb = !step.after ? "remove" : !step.before ? "restore" : "revert";
  return fmt::format("  {:8} {}", verb, shell_quoted(step.path + (is_folder ? "/" : "")));
}

Words step_lines(const PathChanges& steps, const PathSet& later, bool are_later) {
  Words lines;
  PathSet seen;
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    if (later.contains(step->path) != are_later) continue;
    std::string line = step_line(*step, are_later);
    if (!seen.insert(line).second) continue;
    // A large folder that comes or goes as a whole must not push the other steps out of the list.
    if (!are_later && (!step->before || !step->after)) {
      const auto end = std::find_if(step, steps.end(),
                                    [&](const auto& each) { return !is_within(each.path, step->path); });
      if (end - step > max_listed_in_folder) {
        line += fmt::format(" ({} names in it)", end - step - 1);
        step = end - 1;
      }
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

void print_untouched(const UndoPlan& plan) {
  for (const PathChange& each : plan.lost)
    fmt::print("Cannot bring back {} (left out: {})\n", shell_quoted(each.path),
               each.left_out()->why_left_out());
  for (const PathChange& each : plan.kept)
    fmt::print("Leaving {} in place (left out: {})\n", shell_quoted(each.path),
               each.left_out()->why_left_out());
}

void print_plan(const WorkspaceHistory& history, const Snapshot& target, const UndoPlan& plan,
                const PathSet& later) {
  fmt::print("Going back to snapshot {} of {}, {} ({}):\n", target.id, shell_quoted(history.workspace),
             occasion_of(target), local_time_text(target.time));
  const Words lines = step_lines(plan.steps, later, false);
  for (const std::string& line : lines | std::views::take(max_listed_steps)) fmt::print("{}\n", line);
  if (lines.size() > max_listed_steps) fmt::print("  and {} more\n", lines.size() - max_listed_steps);
  if (const Words named = step_lines(plan.steps, later, true); !named.empty()) {
    const bool has_ended = history.last_of_run(target.run).kind == Snapshot::Kind::end;
    fmt::print("These changed after {}, and would be overwritten too:\n{}\n",
               has_ended ? "the run ended" : "the last snapshot of a run that was killed", join(named, "\n"));
  }
  print_untouched(plan);
}

bool is_same_step(const PathChange& one, const PathChange& other) {
  const auto content = [](const PathChange& step) {
    return step.before && !step.before->is_folder() ? step.before->content : "";
  };
  return one.path == other.path && content(one) == content(other);
}

Result<int> run_undo(const Arguments& arguments) {
  auto history = TRY(WorkspaceHistory::open_with_a_run(arguments));
  const Fd lock = TRY(lock_for_undo(history.places, history.workspace));
  history.snapshots = TRY(history.store->list());
  const Objects& objects = history.store->objects();
  const Snapshot target = TRY(undo_target(history, arguments));
  const auto scan = [&]() -> Result<Content> {
    auto top = history.scan(target, WorkspaceHistory::Purpose::undo);
    return top ? top
               : fail("nothing was changed, as no snapshot could be taken first: {}", top.error().message);
  };
  Content now = TRY(scan());
  const Words chosen = TRY(history.chosen_paths(arguments, target.top, now));
  UndoPlan plan = TRY(plan_undo(objects, now, target.top, chosen));
  if (const std::string line = TRY(left_out_line(objects, target.top)); !line.empty()) report(line);
  if (plan.steps.empty()) {
    print_untouched(plan);
    fmt::print("Nothing to undo since snapshot {}, {}. `execgate snapshots` lists the others.\n", target.id,
               occasion_of(target));
    return 0;
  }
  print_plan(history, target, plan, TRY(changed_after_run(history, target, now)));
  if (!arguments.has("--yes")) {
    if (!confirm("Undo?")) {
      std::fflush(stdout);
      report("nothing was changed; --yes undoes without asking");
      return exit_declined;
    }
    const PathChanges shown = std::move(plan.steps);
    now = TRY(scan());
    plan = TRY(plan_undo(objects, now, target.top, chosen));
    // An editor's `git status` rewrites the index at any time.
    const auto is_news = [](const PathChange& step) { return !step.path.ends_with(".git/index"); };
    if (!std::ranges::equal(shown | std::views::filter(is_news), plan.steps | std::views::filter(is_news),
                            is_same_step))
      return fail("nothing was changed, as the workspace changed while you were asked; run this again");
  }
  Words command{"execgate", "undo", "--to", std::to_string(target.id)};
  command.insert(command.end(), chosen.begin(), chosen.end());
  const auto saved = history.store->add(
      {Snapshot::Kind::undo, history.newest_start().id, shell_line(command), target.id, now});
  if (!saved)
    return fail("nothing was changed, as no snapshot could be taken first: {}", saved.error().message);
  TRY(history.store->sync());
  fmt::print("To take this back: execgate undo{} --to {}\n", workspace_flag(history.workspace), saved->id);
  if (std::fflush(stdout) != 0) return fail("nothing was changed, as the output cannot be written");

  Words failures;
  TRY(with_progress("undoing", [&](Progress& progress) -> Result<> {
    failures = carry_out(plan.steps, objects, history.workspace, progress);
    return {};
  }));
  std::ranges::for_each(failures | std::views::take(max_listed_failures), report);
  if (!failures.empty())
    return fail("{} failed. Nothing is lost: mend the cause, and run this again",
                counted(failures.size(), "step"));
  fmt::print("Undone.\n");
  return 0;
}

}  // namespace

Subcommand undo_command() {
  return {.name = "undo",
          .summary = "Take the workspace back to the start of the newest run, or to another snapshot",
          .options = {{"PATH", "", "Take back only these files and folders", Option::Count::any},
                      {"--to", "ID", "The snapshot to go back to (default: the newest run's start)"},
                      {"--yes", "", "Do not ask"},
                      snapshot_workspace_option()},
          .run = run_undo};
}

}  // namespace execgate
