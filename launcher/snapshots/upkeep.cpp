#include "launcher/snapshots/upkeep.hpp"

#include <algorithm>
#include <map>

#include "launcher/base/leftovers.hpp"
#include "launcher/base/temporary_folder.hpp"
#include "launcher/snapshots/tree.hpp"

namespace execgate {
namespace {

constexpr size_t max_loose_packs = 100;

struct FolderUse {
  uint64_t bytes = 0;
  size_t files = 0;
};

FolderUse use_of(const std::string& folder) {
  FolderUse use;
  for (const std::string& name : list_folder(folder).value_or(Words{})) {
    struct stat status{};
    if (::stat((folder + "/" + name).c_str(), &status) != 0) continue;
    use.bytes += status.st_size;
    ++use.files;
  }
  return use;
}

// The chunks that some snapshots need.
struct Needed {
  Result<> add_tree(const Content& content) {
    add(content);
    // A file may have the bytes of a tree, so `chunks` cannot tell which trees were read.
    if (!trees.insert(content).second) return {};
    const auto tree = read_tree(objects, content);
    // A damaged tree must not keep the store from ever shrinking.
    if (!tree) return tree.error().code == 0 ? Result<>() : Failure(tree.error());
    for (const TreeEntry& entry : *tree) {
      if (entry.is_folder()) TRY(add_tree(entry.content));
      if (entry.kind == TreeEntry::Kind::file) add(entry.content);
    }
    return {};
  }

  void add(const Content& content) {
    for (const Digest& digest : digests_in(content)) {
      if (!chunks.insert(digest).second) continue;
      bytes += objects.size_of(digest);
      latest.push_back(digest);
    }
  }

  const Objects& objects;
  DigestSet chunks{};
  std::unordered_set<Content> trees{};
  std::vector<Digest> latest{};
  uint64_t bytes = 0;
};

}  // namespace

std::vector<StoredSnapshots> stored_snapshots(const Places& places) {
  std::vector<StoredSnapshots> all;
  const std::string top = SnapshotStore::folder_of_all(places);
  for (const std::string& name : list_folder(top).value_or(Words{})) {
    const std::string folder = top + "/" + name;
    const auto store = SnapshotStore::open(folder);
    if (!store) continue;
    const Snapshots snapshots = (*store)->list().value_or(Snapshots());
    all.push_back({folder, (*store)->workspace(), use_of(folder).bytes,
                   snapshots.empty() ? 0 : snapshots.back().time, !(*store)->take_for_itself()});
  }
  return all;
}

Result<> remove_snapshots(const StoredSnapshots& stored) {
  const auto store = TRY(SnapshotStore::open(stored.folder));
  if (!store->take_for_itself())
    return fail("the snapshots of {} are in use", shell_quoted(stored.workspace));
  // The list goes first, so that a crash leaves none that names what is gone.
  TRY(checked(::truncate((stored.folder + "/log").c_str(), 0), printable(stored.folder)));
  TRY(checked(::unlink((stored.folder + "/store").c_str()), printable(stored.folder)));
  remove_tree(AT_FDCWD, stored.folder);
  return {};
}

Result<uint64_t> expire_snapshots(const std::string& folder) {
  return expire_snapshots(*TRY(SnapshotStore::open(folder)));
}

Result<uint64_t> expire_snapshots(SnapshotStore& store, SnapshotLimits limits) {
  if (!store.take_for_itself()) return 0;
  const FolderUse before = use_of(store.folder());
  remove_abandoned(store.folder(), ".draft");
  Snapshots snapshots = TRY(store.list());
  std::map<uint64_t, std::vector<const Snapshot*>, std::greater<>> runs;
  for (const Snapshot& snapshot : snapshots) runs[snapshot.run].push_back(&snapshot);
  const auto is_expired = [&, now = std::time(nullptr)](const auto& run) {
    return run.first != runs.begin()->first && now - run.second.back()->time > limits.age;
  };
  if (before.bytes <= limits.more_bytes && before.files <= max_loose_packs &&
      std::ranges::none_of(runs, is_expired))
    return 0;

  Needed needed{store.objects()};
  uint64_t limit = 0;
  std::set<uint64_t> kept;
  for (const auto& run : runs) {
    if (is_expired(run)) continue;
    needed.latest.clear();
    for (const Snapshot* snapshot : run.second) TRY(needed.add_tree(snapshot->top));
    if (kept.size() < 2) limit = needed.bytes + limits.more_bytes;
    if (needed.bytes > limit) {
      for (const Digest& digest : needed.latest) needed.chunks.erase(digest);
      break;
    }
    kept.insert(run.first);
  }
  if (std::erase_if(snapshots, [&](const Snapshot& each) { return !kept.contains(each.run); }) > 0)
    TRY(store.replace_list(snapshots));
  TRY(store.objects().keep_only(needed.chunks));
  return before.bytes - std::min(before.bytes, use_of(store.folder()).bytes);
}

}  // namespace execgate
