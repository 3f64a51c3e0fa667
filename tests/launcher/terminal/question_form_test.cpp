#include "launcher/terminal/question_form.hpp"

#include <gtest/gtest.h>

namespace execgate {
namespace {

// Types each of `reads` after one silence.
std::optional<Answer> answer_to_reads(const Words& reads, bool always_offered = true) {
  Question question;
  question.always_offered = always_offered;
  QuestionForm form(question);
  KeyDecoder decoder;
  form.note_silence();
  for (const auto& read : reads) {
    for (const Key& key : decoder.decode(read)) {
      if (auto answer = form.press(key)) return answer;
    }
  }
  return std::nullopt;
}

TEST(QuestionForm, LettersAndArrowsChoose) {
  EXPECT_EQ(answer_to_reads({"Y", "\r"})->scope, Scope::once);
  EXPECT_EQ(answer_to_reads({"\x1b[B", "\x1bOB", "\r"})->scope, Scope::run);
  EXPECT_EQ(answer_to_reads({"a\r"})->scope, Scope::always);
  EXPECT_FALSE(answer_to_reads({"\x1b[A", "\r"})->approved);
  EXPECT_TRUE(answer_to_reads({"n", "\x7f", "y", "\r"})->approved);
}

TEST(QuestionForm, AlwaysCannotBeChosenWhereItIsNotOffered) {
  EXPECT_FALSE(answer_to_reads({"a", "\r"}, false));
  EXPECT_FALSE(answer_to_reads({"\x1b[B\x1b[B\x1b[B", "\r"}, false)->approved);
}

TEST(QuestionForm, ShowsDetailsAndOffersOnlyWhatTheyAllow) {
  const auto shown = [](CommandDetails details) {
    Question question;
    question.details = std::move(details);
    return join(QuestionForm(question).render({.rows = 30, .columns = 100}, ""), "\n");
  };
  const std::string unseen = shown({.variables = {"A=b"}, .has_unseen_code = true, .prefix = "x *"});
  for (const char* part : {"UNSEEN", "A=b", "Allow once"}) EXPECT_NE(unseen.find(part), unseen.npos) << part;
  for (const char* part : {"this run", "Always"}) EXPECT_EQ(unseen.find(part), unseen.npos) << part;
  EXPECT_NE(shown({.prefix = "git commit *"}).find("p  Always allow in this workspace: git commit *"),
            unseen.npos);
}

TEST(QuestionForm, RepliesAndPastesChooseNothingWhereverAReadEnds) {
  for (const std::string input :
       {"\x1b[?1;2$y", "\x1b]lay\x1b\\", "\x1bP1$ry\x1b\\", "\x1b[200~y\r\x1b[201~"}) {
    for (size_t cut = 1; cut < input.size(); ++cut) {
      EXPECT_FALSE(answer_to_reads({input.substr(0, cut), input.substr(cut), "\r"})) << cut;
    }
  }
}

TEST(QuestionForm, AnEnterThatMoreInputFollowsWasNotTyped) {
  EXPECT_FALSE(answer_to_reads({"y\rx"}));
  EXPECT_FALSE(answer_to_reads({"y\r\x1b["}));
}

TEST(QuestionForm, AReasonMayBePasted) {
  EXPECT_EQ(answer_to_reads({"n", "\x1b[200~two\rlines\x1b[201~", "\r"})->reason, "two lines");
}

TEST(Layout, WideCharactersNeverOverflowOrSplit) {
  EXPECT_EQ(wrapped("a日本é", 4), (Words{"a日", "本é"}));
  EXPECT_EQ(wrapped("ждём", 4), (Words{"жд", "ём"}));
  EXPECT_EQ(clipped("日本語です", 8), "日本...");
  EXPECT_EQ(clipped_at_start("日本語", 5), "本語");
}

}  // namespace
}  // namespace execgate
