#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <regex>

#include "engine/commands/hosts.hpp"
#include "engine/commands/launching.hpp"
#include "engine/commands/rule_checks.hpp"
#include "tests/engine/commands/judge_bench.hpp"

namespace execgate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

bool fits_line(std::string_view pattern, const Words& argv, Strictness strictness = Strictness::strict) {
  return matches(Pattern::parse(pattern, {}).words, line_of(argv[0], Args(argv).subspan(1)), strictness);
}

TEST(Pattern, StarsAndQuotes) {
  EXPECT_TRUE(fits_line("curl *", {"curl"}));
  EXPECT_TRUE(fits_line("a b*e", {"a", "bc", "d\ne"}));
  EXPECT_FALSE(fits_line("a * b", {"a", "b"}));
  EXPECT_TRUE(fits_line("a * b", {"a", "b"}, Strictness::loose));
  EXPECT_FALSE(fits_line("a b c", {"a", "b c"}));
  EXPECT_TRUE(fits_line("a 'b c'", {"a", "b c"}));
  EXPECT_TRUE(fits_line(R"(a -m "*")", {"a", "-m", "b c"}));
  EXPECT_FALSE(fits_line(R"(a -m "*")", {"a", "-m", "b", "--force"}));
  EXPECT_FALSE(fits_line(R"(a \*)", {"a", "b"}));
  EXPECT_TRUE(fits_line(R"(a \*)", {"a", "*"}));
}

TEST(Pattern, PathGlobs) {
  EXPECT_TRUE(fits_line("rm tmp/*", {"rm", "tmp/a", "tmp/b/c..d"}));
  EXPECT_TRUE(fits_line("cat ../docs/*", {"cat", "../docs/a"}));
  for (const char* other : {"src", "tmp/../src", "tmp/..", "-r"})
    EXPECT_FALSE(fits_line("rm tmp/*", {"rm", "tmp/a", other}));
  EXPECT_FALSE(fits_line("rm tmp/.*", {"rm", "tmp/.."}));
  EXPECT_FALSE(fits_line("rm tmp/..*", {"rm", "tmp/.."}));
  EXPECT_FALSE(fits_line("rm tmp/*", {"rm"}));
}

Words generated_words(const std::string& letters) {
  const auto word =
      rc::gen::nonEmpty(rc::gen::resize(4, rc::gen::container<std::string>(rc::gen::elementOf(letters))));
  return *rc::gen::nonEmpty(rc::gen::resize(4, rc::gen::container<Words>(word)));
}

TEST(Pattern, LiesBetweenAWholeLineRegularExpressionAndItsLooseReading) {
  EXPECT_TRUE(rc::check([] {
    for (int round = 0; round < 30; ++round) {
      const std::string pattern = "x " + join(generated_words("aab**/"), " ");
      Words argv = generated_words("aab/");
      argv.insert(argv.begin(), "x");
      const std::regex whole(std::regex_replace(pattern, std::regex("\\*+"), ".*"));
      const bool expected = std::regex_match(join(argv, " "), whole);
      const bool ends_in_star = pattern.find_last_not_of('*') == pattern.rfind(' ');
      if (expected) RC_ASSERT(fits_line(pattern, argv, Strictness::loose));
      if (ends_in_star && !expected) continue;
      RC_ASSERT(fits_line(pattern, argv) == expected || (expected && pattern.find('/') != std::string::npos));
    }
  }));
}

TEST(RuleChecks, Syntax) {
  EXPECT_TRUE(check_pattern(R"(echo it\'s "a b" *)"));
  for (const std::string_view bad : {"", " \t", "echo it's", "echo \"a"})
    EXPECT_FALSE(check_pattern(bad)) << bad;
  EXPECT_FALSE(check_pattern(std::string_view("a\0b", 3)));
}

TEST(RuleChecks, Warnings) {
  Policy policy;
  policy.allow = rules_of({"rm -fr build", "rm *", "sudo apt *", "curl a.test", "git log * | head", "git *"});
  policy.ask = rules_of({"curl *"});
  policy.deny = rules_of({"rm -rf *", "cd *", "echo *", "git push *", "Bash(ls *)", "echo * > x"});
  EXPECT_THAT(
      rule_warnings(policy),
      ElementsAre(HasSubstr("cd is a shell builtin"), HasSubstr("builtin echo"), HasSubstr("Claude Code"),
                  HasSubstr("judged alone"), HasSubstr(R"("rm -fr build" can never match: the deny rule)"),
                  HasSubstr(R"("curl a.test" can never match: the ask rule)")));
  policy.allow = rules_of(Words(50'000, "git a"));
  policy.deny = rules_of(Words(50'000, "git b"));
  EXPECT_THAT(rule_warnings(policy), ElementsAre());
}

TEST(Hosts, InArguments) {
  const auto hosts = [](const Words& argv) {
    return hosts_in_arguments(Tool::named(argv[0]), Args(argv).subspan(1));
  };
  EXPECT_THAT(hosts({"curl", "-o", "out.sh", "https://u@A.test/x", "b.test:81/y"}),
              ElementsAre("a.test:443", "b.test:81"));
  EXPECT_THAT(hosts({"git", "clone", "git@a.test:x", "b.test"}), ElementsAre("a.test:22"));
  EXPECT_THAT(hosts({"pip", "--index-url=http://[::1]:8/x"}), ElementsAre("[::1]:8"));
  EXPECT_THAT(hosts({"ssh", "-p", "2", "me@a.test", "ls"}), ElementsAre("a.test"));
  EXPECT_THAT(hosts({"curl", "https://*/", "**", "-H", "see https://a.test"}), ElementsAre());
}

TEST(Carriers, ShowWhatTheyWouldStart) {
  EXPECT_THAT(carried_commands({"env", "-i", "A=b", "rm", "-rf"}), ElementsAre(Words{"rm", "-rf"}));
  EXPECT_THAT(carried_commands({"bash", "-c", "cd x && A=1 ls -l 2>&1 | wc > out"}),
              ElementsAre(Words{"ls", "-l"}, Words{"wc"}));
  EXPECT_THAT(carried_commands({"bash", "script"}), ElementsAre());
}

}  // namespace
}  // namespace execgate
