#include "engine/hosts/resolver_settings.hpp"

#include <gtest/gtest.h>

namespace execgate {
namespace {

TEST(ResolverSettings, ReadsAsTheCLibraryDoes) {
  const std::string file =
      "# search no.test\r\nnameserver\t192.0.2.1 # first\r\nnameserver ::1\ndomain old.test\nsearch "
      "One.test. two.test\noptions rotate ndots:99\n";
  const auto settings = ResolverSettings::parse(file, {}, "pc.own.test");
  EXPECT_EQ(settings.servers, (std::vector{*Address::parse("192.0.2.1"), Address::loopback(false)}));
  EXPECT_EQ(settings.search.domains, (Words{"one.test", "two.test"}));
  EXPECT_EQ(settings.search.ndots, 15U);

  const auto overridden =
      ResolverSettings::parse(file, Environment({"LOCALDOMAIN=a.test", "RES_OPTIONS=ndots:2"}), "");
  EXPECT_EQ(overridden.search.domains, Words{"a.test"});
  EXPECT_EQ(overridden.search.ndots, 2U);

  const auto bare = ResolverSettings::parse("", {}, "pc.own.test");
  EXPECT_EQ(bare.servers, std::vector{Address::loopback(true)});
  EXPECT_EQ(bare.search.domains, Words{"own.test"});
}

}  // namespace
}  // namespace execgate
