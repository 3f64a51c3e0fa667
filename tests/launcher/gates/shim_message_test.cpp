#include "launcher/gates/preload/shim_message.hpp"

#include <gtest/gtest.h>

#include "launcher/gates/preload/shim_lineages.hpp"

namespace execgate {
namespace {

using namespace std::string_literals;

std::string exec_request(const std::string& payload, uint32_t argument_count) {
  const ShimRequest header{{}, payload.size(), 0, 0, 1, shim_exec, 0, 0, argument_count, 0};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + payload;
}

TEST(ShimMessage, ArrivesInAnyPieces) {
  ShimMessage message;
  for (const char byte : exec_request("/bin/a\0a\0\0K=v\0"s, 2)) {
    ASSERT_FALSE(message.is_complete());
    ASSERT_TRUE(message.feed({&byte, 1}));
  }
  ASSERT_TRUE(message.is_complete());
  const auto exec = message.as_exec().value();
  EXPECT_EQ(exec.path, "/bin/a");
  EXPECT_EQ(exec.argv, (Words{"a", ""}));
  EXPECT_EQ(exec.environment, Words{"K=v"});
  EXPECT_FALSE(message.feed("x"));
}

TEST(ShimMessage, RefusesAnExecThatIsCutShort) {
  for (const auto& request :
       {exec_request("", 0), exec_request("/bin/a\0a"s, 1), exec_request("/bin/a\0a\0"s, 2)}) {
    ShimMessage message;
    ASSERT_TRUE(message.feed(request));
    EXPECT_FALSE(message.as_exec());
  }
}

TEST(ShimMessage, KeepsOtherPreloadedLibrariesInSight) {
  const auto meant = without_shim(
      {"LD_PRELOAD=a.so /x/execgate-shim.so:b.so", "EXECGATE_SHIM=t", "K=v", "LD_PRELOAD=unused.so"});
  EXPECT_EQ(meant.entries(), (Words{"K=v", "LD_PRELOAD=a.so:b.so"}));
  EXPECT_EQ(shim_variables(meant, "/shim", "t"), "LD_PRELOAD=/shim:a.so:b.so\0EXECGATE_SHIM=t"s);
  EXPECT_EQ(without_shim({"LD_PRELOAD=/x/execgate-shim.so"}).entries(), Words{});
}

TEST(ShimLineages, ForgetsOnlyWhatHasEndedAndIsUnused) {
  constexpr pid_t no_process = INT32_MAX;
  ShimLineages lineages(0, std::string(ShimLineages::secret_size, 's'));
  const auto alive = lineages.issue({.process = ::getpid()});
  const auto ended = lineages.issue({.process = no_process});
  const auto in_use = lineages.issue({.process = no_process});
  for (int count = 0; count < 40000; ++count) {
    lineages.issue({.process = no_process});
    ASSERT_EQ(lineages.redeem(in_use)->process, no_process);
  }
  EXPECT_EQ(lineages.redeem(alive)->process, ::getpid());
  EXPECT_EQ(lineages.redeem(ended)->process, 0);
  EXPECT_EQ(lineages.redeem("x" + alive.substr(1)), nullptr);
}

}  // namespace
}  // namespace execgate
