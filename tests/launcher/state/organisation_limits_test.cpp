#include "launcher/state/organisation_limits.hpp"

#include <gtest/gtest.h>

namespace execgate {
namespace {

bool permits_backend(std::string_view policy, const std::string& backend) {
  const Arguments arguments{{{"--backend", {backend}}}, {}};
  return check_options_against(parse_policy("p", policy, Layer::organisation).value(), arguments).has_value();
}

TEST(OrganisationLimits, AnyRestrictionRefusesThePreloadBackEnd) {
  for (const auto* policy :
       {R"({"commands": {"deny": ["a"]}})", R"({"default": "ask"})", R"({"allowNetwork": []})",
        R"({"credentials": [{"env": "A", "hosts": ["a.test"]}]})"}) {
    EXPECT_FALSE(permits_backend(policy, "preload")) << policy;
    EXPECT_TRUE(permits_backend(policy, "seccomp")) << policy;
  }
  EXPECT_TRUE(permits_backend(R"({"default": "allow"})", "preload"));
}

}  // namespace
}  // namespace execgate
