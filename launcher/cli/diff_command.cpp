#include <algorithm>
#include <cstdio>

#include "engine/changes/patch.hpp"
#include "launcher/cli/snapshot_access.hpp"
#include "launcher/snapshots/review.hpp"
#include "launcher/terminal/real_terminal.hpp"

namespace execgate {
namespace {

constexpr uint64_t max_compared_size = uint64_t{16} << 20U;

bool has_text(const std::optional<TreeEntry>& entry) {
  return entry && entry->is_held() && !entry->is_folder();
}

Result<std::optional<FileVersion>> version_of(const Objects& objects, const std::optional<TreeEntry>& entry) {
  if (!has_text(entry)) return std::nullopt;
  if (entry->kind == TreeEntry::Kind::link) return FileVersion{entry->mode, entry->content};
  if (entry->stamp.size > max_compared_size) return FileVersion{entry->mode};
  return FileVersion{entry->mode, TRY(objects.read(entry->content))};
}

Result<FilePatch> patch_of(const Objects& objects, const PathChange& change) {
  if (change.left_out() != nullptr || (!has_text(change.before) && !has_text(change.after)))
    return FilePatch{};
  const bool is_same =
      has_text(change.before) && has_text(change.after) && change.before->content == change.after->content;
  return patch_for(change.path, TRY(version_of(objects, change.before)),
                   TRY(version_of(objects, change.after)), is_same);
}

// What a patch has no form for. Empty for any other change.
std::string remark_on(const PathChange& change) {
  if (const TreeEntry* entry = change.left_out())
    return fmt::format("{}; left out of the snapshots: {}", change.verb(), entry->why_left_out());
  if (has_text(change.before) || has_text(change.after)) return "";
  if (!change.before || !change.after) return fmt::format("{} empty folder", change.verb());
  return fmt::format("folder's mode {:o} is now {:o}", change.before->mode & 07777U,
                     change.after->mode & 07777U);
}

// Elsewhere the bytes stay as they are, so that the patch applies.
void print_for_terminal(std::string_view patch) {
  const bool has_colour = RealTerminal::can_draw() && own_environment().get("NO_COLOR").value_or("").empty();
  for (const std::string_view line : split(patch, '\n')) {
    std::string shown;
    for (size_t at = 0; at <= line.size();) {
      const size_t tab = std::min(line.find('\t', at), line.size());
      const std::string_view part = line.substr(at, tab - at);
      shown += printable(tab == line.size() && part.ends_with('\r') ? part.substr(0, part.size() - 1) : part);
      if (tab < line.size()) shown += '\t';
      at = tab + 1;
    }
    const int colour = line[0] == '+'   ? 32
                       : line[0] == '-' ? 31
                       : line[0] == '@' ? 36
                       : line[0] == ' ' ? 0
                                        : 1;
    fmt::print("{}\n", has_colour && colour != 0 ? fmt::format("\x1b[{}m{}\x1b[m", colour, shown) : shown);
  }
}

Result<> print_patch(const Objects& objects, const Review& review) {
  const bool is_terminal = ::isatty(STDOUT_FILENO) == 1;
  for (const auto& [change, runs_outside] : review.changes) {
    if (!runs_outside.empty())
      fmt::print("# {} runs by itself outside the sandbox ({})\n", shell_quoted(change.path), runs_outside);
    if (const std::string remark = remark_on(change); !remark.empty())
      fmt::print("# {}: {}\n", shell_quoted(change.path), remark);
  }
  for (const ReviewedChange& each : review.changes) {
    const std::string text = TRY(patch_of(objects, each.change)).text;
    is_terminal ? print_for_terminal(text) : void(std::fwrite(text.data(), 1, text.size(), stdout));
  }
  return {};
}

Result<> print_stat(const Objects& objects, const Review& review) {
  size_t width = 0;
  for (const ReviewedChange& each : review.changes)
    width = std::max(width, std::min<size_t>(shell_quoted(each.change.path).size(), 60));
  size_t added = 0;
  size_t removed = 0;
  for (const auto& [change, runs_outside] : review.changes) {
    const FilePatch patch = TRY(patch_of(objects, change));
    std::string what = remark_on(change);
    if (what.empty()) {
      what = fmt::format("{:8} {}", change.verb(),
                         patch.is_binary ? "binary" : fmt::format("+{} -{}", patch.added, patch.removed));
    }
    if (!runs_outside.empty()) what += fmt::format("  runs outside ({})", runs_outside);
    fmt::print(" {:{}} | {}\n", shell_quoted(change.path), width, what);
    added += patch.added;
    removed += patch.removed;
  }
  if (!review.changes.empty()) {
    fmt::print(" {} changed, {}(+), {}(-)\n", counted(review.changes.size(), "file"),
               counted(added, "insertion"), counted(removed, "deletion"));
  }
  return {};
}

Result<> print_changes_as_json(const Objects& objects, const Review& review) {
  const auto text_or_null = [](std::string_view text) { return text.empty() ? "null" : json_string(text); };
  Words items;
  for (const auto& [change, runs_outside] : review.changes) {
    const FilePatch patch = TRY(patch_of(objects, change));
    const mode_t mode = (change.after ? change.after : change.before)->mode;
    items.push_back(fmt::format(
        R"({{"path":{},"change":"{}","type":"{}","insertions":{},"deletions":{},"binary":{},"runsOutside":{},"leftOut":{}}})",
        json_string(change.path), change.verb(),
        S_ISDIR(mode)   ? "folder"
        : S_ISLNK(mode) ? "link"
                        : "file",
        patch.added, patch.removed, patch.is_binary, text_or_null(runs_outside),
        text_or_null(change.left_out() != nullptr ? change.left_out()->why_left_out() : "")));
  }
  fmt::print("[{}]\n", join(items, ",\n "));
  return {};
}

Result<Content> state_after(const WorkspaceHistory& history, const Snapshot& start) {
  // A run that was killed has no end of its own.
  for (const Snapshot& each : history.snapshots) {
    if (each.run == start.run && each.kind >= Snapshot::Kind::end) return each.top;
  }
  report("the run is still live, or was killed, so this compares its start with the workspace as it is now");
  return history.scan(start, WorkspaceHistory::Purpose::diff);
}

Result<int> show_diff(const Arguments& arguments) {
  const auto history = TRY(WorkspaceHistory::open_with_a_run(arguments));
  const Objects& objects = history.store->objects();
  const Snapshot& start = history.newest_start();
  const Content end = TRY(state_after(history, start));
  const Review review =
      TRY(review_changes(objects, start.top, end, TRY(history.chosen_paths(arguments, start.top, end))));
  TRY((arguments.has("--json")   ? print_changes_as_json
       : arguments.has("--stat") ? print_stat
                                 : print_patch)(objects, review));
  if (arguments.has("--json")) return 0;
  std::fflush(stdout);
  if (review.has_new_history)
    report("git's history changed too: `execgate diff --stat .git` lists its files");
  if (const std::string line = TRY(left_out_line(objects, end));
      !line.empty() && (!arguments.has("PATH") || review.changes.empty()))
    report(line);
  return 0;
}

}  // namespace

Subcommand diff_command() {
  return {.name = "diff",
          .summary = "Show what the newest run in this workspace changed, as a patch",
          .options = {{"PATH", "", "Show only these files and folders", Option::Count::any},
                      {"--stat", "", "Show a line for each file"},
                      {"--json", "", "Print a JSON array"},
                      snapshot_workspace_option()},
          .run = show_diff};
}

}  // namespace execgate
