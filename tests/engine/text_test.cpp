#include "engine/base/text.hpp"

#include <gtest/gtest.h>

namespace execgate {
namespace {

TEST(Text, PrintableEscapesWhatATerminalWouldObey) {
  EXPECT_EQ(printable("a\x1b[2J\r\n"), "a\\x1b[2J\\x0d\\n");
  EXPECT_EQ(printable("\xe2\x80\xae"), "\\xe2\\x80\\xae");  // NOLINT(misc-misleading-bidirectional)
  EXPECT_EQ(printable("\xc2\x9b\xff"), "\\xc2\\x9b\\xff");
  EXPECT_EQ(printable("naïve 日本"), "naïve 日本");
}

TEST(Text, ShellLineKeepsWordsApart) {
  EXPECT_EQ(shell_line(Words{"git", "-m", "a b", "", "it's"}), "git -m 'a b' '' 'it'\\''s'");
  EXPECT_EQ(shell_line(Words{"echo", "a\n'\\"}), "echo $'a\\n\\'\\\\'");
}

TEST(Text, JsonStringIsOneLineOfValidJson) {
  EXPECT_EQ(json_strings(Words{"a\"\n", "\xff"}), R"(["a\"\n","\ufffd"])");
}

TEST(Text, IsWithinStopsAtComponents) {
  EXPECT_TRUE(is_within("/ws/a", "/ws"));
  EXPECT_TRUE(is_within("/ws", "/"));
  EXPECT_FALSE(is_within("/wsx", "/ws"));
}

}  // namespace
}  // namespace execgate
