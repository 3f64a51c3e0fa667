#include "launcher/terminal/clipboard_filter.hpp"

#include <gtest/gtest.h>

namespace execgate {
namespace {

template <typename Filter>
void expect_wherever_it_is_cut(std::string_view given, std::string_view wanted) {
  for (size_t cut = 0; cut <= given.size(); ++cut) {
    Filter filter;
    std::string passed(filter.filter(given.substr(0, cut)));
    passed += filter.filter(given.substr(cut));
    EXPECT_EQ(passed, wanted) << cut;
  }
}

TEST(ClipboardFilter, ARequestIsDisarmedAndAllElseIsLeft) {
  expect_wherever_it_is_cut<ClipboardQueryFilter>("a\33]52;c;?\ab\33]52;;?\33\\",
                                                  "a\33]99999;c;?\ab\33]99999;;?\33\\");
  constexpr std::string_view others = "\33[1m\33]52;c;Y29weQ==\a\33]11;?\a\33]520;c;?\a";
  expect_wherever_it_is_cut<ClipboardQueryFilter>(others, others);
}

TEST(ClipboardFilter, AReplyLosesItsContentAndKeysAreLeft) {
  expect_wherever_it_is_cut<ClipboardReplyFilter>("a\33]52;c;c2Vj\ncmV0\ab", "a\33]52;c;\ab");
  expect_wherever_it_is_cut<ClipboardReplyFilter>("\23552;;c2Vj\234b", "\23552;;\234b");
  expect_wherever_it_is_cut<ClipboardReplyFilter>("\33]5522;type=read:mime=dA==;c2Vj\33\\b",
                                                  "\33]5522;type=read:mime=dA==;\33\\b");
  constexpr std::string_view others = "x[1]52;c;y \u201d52; c;y\33]11;rgb:0/0/0\a\33";
  expect_wherever_it_is_cut<ClipboardReplyFilter>(others, others);
}

}  // namespace
}  // namespace execgate
