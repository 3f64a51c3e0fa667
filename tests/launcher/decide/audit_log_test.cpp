#include "launcher/decide/audit_log.hpp"

#include <gmock/gmock.h>
#include <sys/mman.h>

#include "launcher/base/io.hpp"
#include "launcher/decide/audit_reader.hpp"

namespace execgate {
namespace {

class AuditLogLimits : public testing::Test {
 protected:
  Result<> allow(const Words& argv) {
    const Action action{ActionKind::command, shell_line(argv), 1, std::make_shared<Lineage>(), argv};
    return log.write(action, {Decision::allow, Basis::fallback}, {true, Basis::fallback});
  }

  std::vector<AuditRecord> records() const {
    std::vector<AuditRecord> all;
    EXPECT_TRUE(
        read_audit_log(fd_link(file.get()), [&](const AuditRecord& one, auto) { all.push_back(one); }));
    return all;
  }

  Fd file{::memfd_create("log", 0)};
  AuditLog log{Fd(::dup(file.get())), "", 1 << 20};
};

TEST_F(AuditLogLimits, PaddingIsCutAndHidesNoShortArgument) {
  ASSERT_TRUE(allow({"rm", std::string(100'000, 'a'), std::string(100'000, 'b'), "precious"}));
  ASSERT_TRUE(allow(Words(100'000, "")));
  ASSERT_TRUE(allow({"rm", std::string(60'000, 'a')}));
  const auto all = records();
  EXPECT_TRUE(all.at(0).truncated && all.at(1).truncated && !all.at(2).truncated);
  EXPECT_EQ(all.at(0).argv.back(), "precious");
  EXPECT_LE(all.at(0).target.size() + join(all.at(0).argv, " ").size(), 2 * 65536);
  EXPECT_LE(all.at(1).argv.size(), 65536);
}

TEST_F(AuditLogLimits, AFullLogKeepsEveryRecordSaysSoOnceAndRefuses) {
  size_t allowed = 0;
  for (int i = 0; i < 20; ++i) allowed += allow({std::to_string(i), std::string(50'000, 'a')}) ? 1 : 0;
  const auto all = records();
  ASSERT_EQ(all.size(), allowed + 1);
  EXPECT_EQ(all.front().argv.at(0), "0");
  EXPECT_EQ(all.back().decision, Decision::deny);
  EXPECT_THAT(all.back().reason, testing::HasSubstr("reached 1 MiB"));
}

}  // namespace
}  // namespace execgate
