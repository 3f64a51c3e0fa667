#include "launcher/cli/snapshot_access.hpp"
#include "launcher/snapshots/tree.hpp"

namespace execgate {
namespace {

Result<std::string> snapshot_json(const Objects& objects, const Snapshot& snapshot) {
  Words left_out;
  for (const TreeEntry& entry : TRY(left_out_of(objects, snapshot.top))) {
    left_out.push_back(
        fmt::format(R"({{"path":{},"reason":"{}"}})", json_string(entry.name), entry.why_left_out()));
  }
  return fmt::format(R"({{"id":"{}","time":"{}","before":{},"kind":"{}","leftOut":[{}]}})", snapshot.id,
                     utc_time_text(snapshot.time),
                     snapshot.before.empty() ? "null" : json_string(snapshot.before), snapshot.kind_name(),
                     join(left_out, ","));
}

Result<int> list_snapshots(const Arguments& arguments) {
  const auto history = TRY(WorkspaceHistory::open(arguments));
  if (arguments.has("--json")) {
    Words objects;
    for (const Snapshot& each : history.snapshots)
      objects.push_back(TRY(snapshot_json(history.store->objects(), each)));
    fmt::print("[{}]\n", join(objects, ",\n "));
    return 0;
  }
  if (history.snapshots.empty()) {
    report(shell_quoted(history.workspace) + " has no snapshots");
    return 0;
  }
  const size_t width = std::to_string(history.snapshots.back().id).size();
  for (const Snapshot& each : history.snapshots)
    fmt::print("{:>{}}  {}  {}\n", each.id, width, local_time_text(each.time), occasion_of(each));
  for (const TreeEntry& entry : TRY(left_out_of(history.store->objects(), history.snapshots.back().top)))
    fmt::print("left out: {} ({})\n", shell_quoted(entry.name), entry.why_left_out());
  return 0;
}

}  // namespace

Subcommand snapshots_command() {
  return {.name = "snapshots",
          .summary = "List this workspace's snapshots",
          .options = {{"--json", "", "Print a JSON array"}, snapshot_workspace_option()},
          .run = list_snapshots};
}

}  // namespace execgate
