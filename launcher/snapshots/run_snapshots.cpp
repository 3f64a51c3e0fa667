#include "launcher/snapshots/run_snapshots.hpp"

#include "launcher/base/location.hpp"
#include "launcher/snapshots/review.hpp"
#include "launcher/snapshots/upkeep.hpp"
#include "launcher/snapshots/workspace_lock.hpp"

namespace execgate {
namespace {

constexpr std::string_view taking_a_snapshot = "taking a snapshot";

// What the sandbox cannot change needs no undo, and what it cannot read is better not copied.
std::vector<ProtectedPath> protected_in_workspace(const Places& places, const PathRules& rules) {
  std::vector<ProtectedPath> paths = rules.protected_paths;
  paths.push_back({locate(places.sandbox).real});
  std::erase_if(paths, [&](const ProtectedPath& each) {
    return std::ranges::none_of(rules.workspace, [&](const std::string& root) {
      return is_within(each.path, root) || (!each.pattern.empty() && is_within(root, each.path));
    });
  });
  return paths;
}

}  // namespace

Result<std::unique_ptr<RunSnapshots>> RunSnapshots::begin(EventLoop& loop, const Places& places,
                                                          const PathRules& rules) {
  auto begun = [&]() -> Result<std::unique_ptr<RunSnapshots>> {
    ScanRequest request{.workspace = rules.workspace[0],
                        .git_folder = rules.workspace.size() > 1 ? rules.workspace[1] : "",
                        .hidden = protected_in_workspace(places, rules)};
    if (is_within(request.git_folder, request.workspace)) request.git_folder.clear();
    auto store = TRY(SnapshotStore::open_or_create(places, request.workspace));
    if (const Snapshots earlier = TRY(store->list()); !earlier.empty()) request.previous = earlier.back().top;
    std::unique_ptr<RunSnapshots> run(new RunSnapshots(loop, std::move(store), std::move(request)));
    // An undo in the main checkout would take back this run's commits.
    if (rules.workspace.size() > 1) run->git_folder_lock_ = TRY(lock_for_run(places, rules.workspace[1]));
    TRY(with_progress("taking a snapshot (see --snapshots)",
                      [&](Progress& progress) { return run->take(Snapshot::Kind::start, {""}, progress); }));
    return run;
  }();
  if (begun) return begun;
  return fail("cannot take a snapshot of the workspace: {}; to run without, pass --snapshots off",
              begun.error().message);
}

Result<> RunSnapshots::take(Snapshot::Kind kind, const Words& commands, Progress& progress) {
  request_.may_change_modes = kind != Snapshot::Kind::command;
  TRY(store_->objects().load());
  const Content top = TRY(scan_workspace(store_->objects(), request_, progress));
  for (const std::string& command : commands)
    run_ = TRY(store_->add({.kind = kind, .run = run_, .before = command, .top = top})).run;
  request_.previous = top;
  if (kind == Snapshot::Kind::start) request_.reference = top;
  return kind == Snapshot::Kind::command ? Result<>() : store_->sync();
}

void RunSnapshots::take_before(std::string command, Then then) {
  // One that is under way may have passed what this command's caller has just written.
  waiting_.push_back({std::move(command), std::move(then)});
  if (!progress_) serve_waiting();
}

void RunSnapshots::serve_waiting() {
  served_ = std::exchange(waiting_, {});
  Words commands;
  for (const Waiting& each : served_) commands.push_back(each.command);
  progress_ = std::make_shared<Progress>();
  notice_ = loop_.after(std::chrono::seconds(1), [this] { report(progress_->text(taking_a_snapshot)); });
  try {
    worker_ = std::thread([this, commands, progress = progress_] {
      loop_.post([this, progress, result = take(Snapshot::Kind::command, commands, *progress)] {
        if (!progress->is_cancelled) release(result);
      });
      // The command need not wait for the disk: only a power cut in this moment could lose the snapshot.
      loop_.post([this, progress, synced = store_->sync()] {
        if (progress->is_cancelled) return;
        if (!synced) report("warning: a snapshot may be incomplete: " + synced.error().message);
        worker_.join();
        progress_.reset();
        if (!waiting_.empty()) serve_waiting();
      });
    });
  } catch (const std::system_error& error) {
    progress_.reset();
    release(system_failure("cannot start a thread", error.code().value()));
  }
}

void RunSnapshots::release(const Result<>& result) {
  notice_ = {};
  for (const Waiting& each : std::exchange(served_, {})) each.then(result);
}

void RunSnapshots::stop() {
  if (progress_) progress_->is_cancelled = true;
  if (worker_.joinable()) worker_.join();
  notice_ = {};
  waiting_.clear();
  served_.clear();
}

void RunSnapshots::finish() {
  stop();
  const auto taken = with_progress(
      taking_a_snapshot, [&](Progress& progress) { return take(Snapshot::Kind::end, {""}, progress); });
  if (!taken)
    report("warning: no snapshot of the run's end, so check `execgate diff`: " + taken.error().message);
  const auto summary =
      summary_of_run(store_->objects(), request_.workspace, request_.reference, request_.previous);
  std::ranges::for_each(summary ? *summary : Words{"warning: " + summary.error().message}, report);
  if (const auto freed = expire_snapshots(*store_); !freed)
    report("warning: cannot remove old snapshots: " + freed.error().message);
}

}  // namespace execgate
