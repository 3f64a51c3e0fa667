#include "engine/changes/patch.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace execgate {
namespace {

FilePatch patch_between(std::string before, std::string after) {
  return patch_for("f", FileVersion{0100644, std::move(before)}, FileVersion{0100644, std::move(after)},
                   false);
}

TEST(PatchTest, ChangesShareAHunkWhereTheirContextsMeet) {
  EXPECT_EQ(patch_between("a\n1\n2\n3\n4\n5\n6\nb\n1\n2\n3\n4\n5\n6\n7\nc",
                          "1\n2\n3\n4\n5\n6\nB\n1\n2\n3\n4\n5\n6\n7\nc\n")
                .text,
            "diff --git a/f b/f\n--- a/f\n+++ b/f\n"
            "@@ -1,11 +1,10 @@\n-a\n 1\n 2\n 3\n 4\n 5\n 6\n-b\n+B\n 1\n 2\n 3\n"
            "@@ -13,4 +12,4 @@\n 5\n 6\n 7\n-c\n\\ No newline at end of file\n+c\n");
}

// The library searches in rounds once there are this many differences.
TEST(PatchTest, AFileTurnedUpsideDown) {
  std::string before;
  std::string after = "0\n1\n2\n";
  for (int line = 0; line < 2500; ++line) {
    before += fmt::format("{}\n", line);
    after += fmt::format("{}\n", 2499 - line);
  }
  const FilePatch patch = patch_between(before, after);
  EXPECT_EQ(patch.added, patch.removed + 3);
  EXPECT_GE(patch.removed, 2496U);
  EXPECT_LE(patch.removed, 2500U);
}

}  // namespace
}  // namespace execgate
