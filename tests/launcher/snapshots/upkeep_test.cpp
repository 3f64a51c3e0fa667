#include "launcher/snapshots/upkeep.hpp"

#include <gtest/gtest.h>

#include "launcher/base/temporary_folder.hpp"
#include "launcher/snapshots/scan.hpp"

namespace execgate {
namespace {

class SnapshotUpkeepTest : public testing::Test {
 protected:
  void SetUp() override {
    places.state = scratch.path() + "/state";
    ASSERT_TRUE(make_folders(workspace));
    ASSERT_TRUE(replace_file(workspace + "/shared", "in every run"));
    for (const char fill : {'a', 'b', 'c', 'd', 'e'}) {
      ASSERT_TRUE(replace_file(workspace + "/own", std::string(100'000, fill)));
      const auto store = open();
      Progress progress;
      ASSERT_TRUE(store->list());
      ASSERT_TRUE(store->add({.top = scan_workspace(store->objects(), {workspace}, progress).value()}));
    }
  }
  std::unique_ptr<SnapshotStore> open() { return SnapshotStore::open_or_create(places, workspace).value(); }

  // The first letter of each run's own file.
  std::string runs_left() {
    const auto store = open();
    const Snapshots snapshots = store->list().value();
    const auto text = [&](const Snapshot& each, const char* path) {
      return store->objects().read(entry_at(store->objects(), each.top, path).value()->content).value();
    };
    std::string letters;
    for (const Snapshot& each : snapshots) {
      EXPECT_EQ(text(each, "shared"), "in every run");
      letters += text(each, "own").at(0);
    }
    return letters;
  }

  TemporaryFolder scratch = TemporaryFolder::create({}, "/").value();
  std::string workspace = scratch.path() + "/workspace";
  Places places;
};

TEST_F(SnapshotUpkeepTest, TheOldestRunsGoBySizeButNeverTheNewestTwo) {
  EXPECT_GE(expire_snapshots(*open(), {.more_bytes = 150'000}).value(), 200'000U);
  EXPECT_EQ(runs_left(), "cde");
  ASSERT_TRUE(expire_snapshots(*open(), {.more_bytes = 0}));
  EXPECT_EQ(runs_left(), "de");
}

TEST_F(SnapshotUpkeepTest, AStoreInUseIsLeftAlone) {
  auto in_use = open();
  EXPECT_EQ(expire_snapshots(*open(), {.more_bytes = 0}).value(), 0U);
  const StoredSnapshots stored = stored_snapshots(places).at(0);
  EXPECT_TRUE(stored.in_use && stored.workspace == workspace && stored.bytes > 500'000);
  EXPECT_FALSE(remove_snapshots(stored));
  EXPECT_EQ(runs_left(), "abcde");
  in_use.reset();
  EXPECT_TRUE(remove_snapshots(stored));
  EXPECT_TRUE(stored_snapshots(places).empty());
}

}  // namespace
}  // namespace execgate
