#include <array>
#include <cstdio>

#include "launcher/base/io.hpp"
#include "launcher/box/subordinate_ids.hpp"
#include "launcher/cli/confirmation.hpp"
#include "launcher/cli/subcommand.hpp"
#include "launcher/run/retention.hpp"
#include "launcher/snapshots/upkeep.hpp"

namespace execgate {
namespace {

using Fate = StoredItem::Fate;

std::string_view kind_name(const StoredItem& item) {
  return std::array{"log", "cache", "home", "snapshots"}.at(static_cast<size_t>(item.kind));
}

std::string size_text(uint64_t bytes) {
  auto size = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGT";
  for (; size >= 1000 && unit[1] != '\0'; ++unit) size /= 1024;
  return fmt::format("{:.1f} {}iB", size, *unit);
}

class Pruning {
 public:
  explicit Pruning(const Arguments& arguments)
      : is_dry_(arguments.has("--dry-run")),
        is_json_(arguments.has("--json")),
        says_yes_(arguments.has("--yes")) {}

  void take(const StoredItem& item, const std::function<Result<>()>& remove) {
    bool goes = !is_dry_ && (item.fate == Fate::remove || (item.fate == Fate::ask && is_confirmed(item)));
    if (const auto removed = goes ? remove() : Result<>(); !removed) {
      report(removed.error().message);
      has_failed_ = true;
      goes = false;
    }
    const bool counts_as_freed = goes || (is_dry_ && item.fate == Fate::remove);
    (counts_as_freed ? freed_ : kept_.at(static_cast<size_t>(item.kind))) += item.bytes;
    if (item.fate == Fate::ask && !goes) unconfirmed_ += item.bytes;
    const char* outcome = goes ? "removed" : counts_as_freed ? "removable" : "kept";
    if (is_json_) {
      objects_.push_back(
          fmt::format(R"({{"kind":"{}","path":{},"workspace":{},"bytes":{},"needsYes":{},"outcome":"{}"}})",
                      kind_name(item), json_string(item.paths.at(0)),
                      item.workspace.empty() ? "null" : json_string(item.workspace), item.bytes,
                      item.fate == Fate::ask, outcome));
    } else if (item.fate != Fate::keep) {
      fmt::print("{:9} {:>10}  {}\n", outcome, size_text(item.bytes), description_of(item));
    }
  }

  void count_freed(uint64_t bytes) { freed_ += bytes; }

  int finish() const {
    if (is_json_) {
      fmt::print("[{}]\n", join(objects_, ",\n "));
    } else {
      fmt::print("{} {}. Kept: {} of logs, {} of homes, {} of snapshots.\n", is_dry_ ? "Would free" : "Freed",
                 size_text(freed_), size_text(kept_[0]), size_text(kept_[1] + kept_[2]), size_text(kept_[3]));
      if (unconfirmed_ > 0)
        fmt::print("{} more may be work that exists nowhere else; `execgate prune --yes` removes it.\n",
                   size_text(unconfirmed_));
    }
    return has_failed_ ? 1 : 0;
  }

 private:
  static std::string description_of(const StoredItem& item) {
    if (item.workspace.empty()) return fmt::format("{} {}", kind_name(item), shell_quoted(item.paths.at(0)));
    return fmt::format("{} of {}, which is gone", kind_name(item), shell_quoted(item.workspace));
  }

  bool is_confirmed(const StoredItem& item) const {
    if (says_yes_) return true;
    return !is_json_ &&
           confirm(fmt::format("The {}, may hold the only copy of some work: {} in {}. Remove?",
                               description_of(item), size_text(item.bytes), shell_quoted(item.paths.at(0))));
  }

  bool is_dry_, is_json_, says_yes_;
  bool has_failed_ = false;
  uint64_t freed_ = 0;
  uint64_t unconfirmed_ = 0;
  std::array<uint64_t, 4> kept_{};  // by kind
  Words objects_;
};

Result<int> run_prune(const Arguments& arguments) {
  const Places places = TRY(Places::find());
  const Policy policy = TRY(load_policy({.workspace = "/"}, {}, places)).policy;
  // An engine's files belong to the user's subordinate ids.
  if (!list_folder(places.engines()).value_or(Words{}).empty()) {
    if (const auto entered = enter_subordinate_ids(); !entered) report(entered.error().message);
  }
  Pruning pruning(arguments);
  for (const auto& items : {stored_logs(places, policy), stored_homes(places)}) {
    for (const StoredItem& item : items) pruning.take(item, [&] { return remove_stored(item); });
  }
  for (const StoredSnapshots& stored : stored_snapshots(places)) {
    StoredItem item{StoredItem::Kind::snapshots, Fate::keep, {stored.folder}, stored.workspace, stored.bytes};
    if (is_gone(stored.workspace) && !stored.in_use) {
      item.fate = Fate::ask;
    } else if (!arguments.has("--dry-run")) {
      const uint64_t freed = std::min(item.bytes, expire_snapshots(stored.folder).value_or(0));
      pruning.count_freed(freed);
      item.bytes -= freed;
    }
    pruning.take(item, [&] { return remove_snapshots(stored); });
  }
  return pruning.finish();
}

}  // namespace

Subcommand prune_command() {
  return {"prune",
          "Show the space that past runs take, and free what is old or belongs to workspaces that are gone",
          {{"--dry-run", "", "Remove nothing"},
           {"--yes", "", "Do not ask before removing what may exist nowhere else"},
           {"--json", "", "Print a JSON array of all that is stored, and ask nothing"}},
          run_prune};
}

}  // namespace execgate
