#include "launcher/state/organisation_limits.hpp"

#include <gtest/gtest.h>

namespace execgate {
namespace {

bool permits_backend(std::string_view policy, RunOptions::Backend backend) {
  return check_options_against(parse_policy("p", policy, Layer::organisation).value(), {.backend = backend})
      .has_value();
}

TEST(OrganisationLimits, AnyRestrictionRefusesThePreloadBackEnd) {
  for (const auto* policy :
       {R"({"commands": {"deny": ["a"]}})", R"({"default": "ask"})", R"({"allowNetwork": []})",
        R"({"credentials": [{"env": "A", "hosts": ["a.test"]}]})"}) {
    EXPECT_FALSE(permits_backend(policy, RunOptions::Backend::preload)) << policy;
    EXPECT_TRUE(permits_backend(policy, RunOptions::Backend::seccomp)) << policy;
  }
  EXPECT_TRUE(permits_backend(R"({"default": "allow"})", RunOptions::Backend::preload));
}

}  // namespace
}  // namespace execgate
