#include "launcher/cli/snapshot_access.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "engine/commands/pattern.hpp"
#include "launcher/base/location.hpp"

namespace execgate {
namespace {

bool is_start(const Snapshot& snapshot) {
  return snapshot.kind == Snapshot::Kind::start;
}

Result<std::string> linked_git_folder_of(const Objects& objects, const Content& top) {
  const Tree roots = TRY(read_tree(objects, top));
  return roots.back().name.starts_with('/') ? roots.back().name : "";
}

std::string time_text(std::time_t time, std::tm* (*take_apart)(const std::time_t*, std::tm*),
                      const char* format) {
  std::tm parts{};
  std::array<char, 32> text{};
  take_apart(&time, &parts);
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

}  // namespace

Option snapshot_workspace_option() {
  return {"--workspace", "DIR", "The folder that the agent worked in (default: the current one)"};
}

Result<WorkspaceHistory> WorkspaceHistory::open(const Arguments& arguments) {
  WorkspaceHistory history{TRY(Places::find()), TRY(find_workspace(arguments.one("--workspace")))};
  for (std::string folder = history.workspace;; folder = std::string(folder_of(folder))) {
    if (const std::string store = SnapshotStore::folder_for(history.places, folder);
        SnapshotStore::exists(store)) {
      history.workspace = folder;
      history.store = TRY(SnapshotStore::open(store));
      history.snapshots = TRY(history.store->list());
      return history;
    }
    // A run in the home folder is not what anyone means in a project below it.
    if (arguments.has("--workspace") || ::access(path_in(folder, ".git").c_str(), F_OK) == 0 ||
        is_within(locate(history.places.home).real, folder_of(folder))) {
      return history;
    }
  }
}

Result<WorkspaceHistory> WorkspaceHistory::open_with_a_run(const Arguments& arguments) {
  WorkspaceHistory history = TRY(open(arguments));
  if (std::ranges::any_of(history.snapshots, is_start)) return history;
  return fail("{} has no snapshots: a run takes them for a known agent, or with --snapshots on",
              shell_quoted(history.workspace));
}

const Snapshot& WorkspaceHistory::newest_start() const {
  return *std::ranges::find_if(std::views::reverse(snapshots), is_start);
}

const Snapshot& WorkspaceHistory::last_of_run(uint64_t run) const {
  const auto found = std::find_if(snapshots.rbegin(), snapshots.rend(), [&](const Snapshot& each) {
    return each.run == run && each.kind != Snapshot::Kind::undo;
  });
  return found != snapshots.rend() ? *found : newest_start();
}

Result<Words> WorkspaceHistory::chosen_paths(const Arguments& arguments, const Content& one,
                                             const Content& other) const {
  const std::string git_folder = TRY(linked_git_folder_of(store->objects(), one));
  std::string base = real_path(".").value_or(workspace);
  if (!is_within(base, workspace)) base = workspace;
  // A shell's `dir/*` names thousands of paths in one folder.
  std::map<std::pair<Content, std::string>, Tree> folders;
  const auto holds = [&](const Content& top, std::string_view path) -> Result<bool> {
    const std::string folder(path.substr(0, path.rfind('/') + 1));
    const auto [known, is_new] = folders.try_emplace({top, folder});
    if (const auto entry = is_new ? TRY(entry_at(store->objects(), top, folder)) : std::nullopt;
        entry && entry->is_folder())
      known->second = TRY(read_tree(store->objects(), entry->content));
    return path.empty() || entry_named(known->second, path.substr(folder.size())) != nullptr;
  };
  Words chosen;
  for (const std::string& given : arguments.all("PATH")) {
    if (given.empty()) return fail("a PATH is empty");
    std::string path = clean_path(path_in(base, given));
    // Only the way to the workspace may have links. One inside it is the sandbox's to point anywhere.
    for (size_t end = 1; !is_within(path, workspace) && end < path.size();) {
      end = std::min(path.find('/', end + 1), path.size());
      const std::string real = locate(path.substr(0, end)).real;
      if (is_within(real, workspace)) path = real + path.substr(end);
    }
    if (!is_within(path, workspace)) {
      if (git_folder.empty() || !is_within(path, git_folder))
        return fail("{} is outside the workspace {}", shell_quoted(given), shell_quoted(workspace));
      chosen.push_back(path);
      continue;
    }
    path.erase(0, workspace.size() + (workspace == "/" ? 0 : 1));
    if (!TRY(holds(one, path)) && !TRY(holds(other, path)))
      return fail("the snapshots do not hold {}; `execgate snapshots` says what they leave out",
                  shell_quoted(given));
    chosen.push_back(path.empty() ? std::string(workspace_entry) : path);
  }
  std::ranges::sort(chosen);
  return chosen;
}

Result<Content> WorkspaceHistory::scan(const Snapshot& reference, Purpose purpose) const {
  ScanRequest request{.workspace = workspace,
                      .git_folder = TRY(linked_git_folder_of(store->objects(), reference.top)),
                      .previous = snapshots.back().top,
                      .reference = reference.top,
                      .is_for_undo = purpose == Purpose::undo,
                      .inherits_hidden = true,
                      .may_change_modes = purpose == Purpose::undo};
  for (const std::string& own : {places.state, places.sandbox, places.config, places.runtime}) {
    if (std::string path = locate(own).real; is_within(path, workspace))
      request.hidden.push_back({std::move(path)});
  }
  Content top;
  TRY(with_progress("reading the workspace", [&](Progress& progress) -> Result<> {
    top = TRY(scan_workspace(store->objects(), request, progress));
    return {};
  }));
  return top;
}

std::string local_time_text(std::time_t time) {
  return time_text(time, ::localtime_r, "%F %T");
}

std::string utc_time_text(std::time_t time) {
  return time_text(time, ::gmtime_r, "%FT%TZ");
}

std::string occasion_of(const Snapshot& snapshot) {
  if (is_start(snapshot)) return "the start of a run";
  return snapshot.kind == Snapshot::Kind::end ? "the end of a run"
                                              : fmt::format("before `{}`", snapshot.before);
}

}  // namespace execgate
