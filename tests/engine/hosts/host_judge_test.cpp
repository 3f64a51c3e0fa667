#include "engine/hosts/host_judge.hpp"

#include <gtest/gtest.h>

namespace execgate {
namespace {

Policy network_policy(Decision posture, const Words& allow, const Words& deny = {}) {
  Policy policy;
  policy.network = {posture};
  for (const auto& text : allow) policy.allow_network.push_back({text});
  for (const auto& text : deny) policy.deny_network.push_back({text});
  return policy;
}

Decision decide_host(const Policy& policy, std::string_view target, const Standing& standing = {}) {
  return HostJudge::create(policy)->judge(*Destination::parse(target), standing).decision;
}

TEST(HostJudge, WhatEachRuleOpens) {
  const struct {
    const char* rule;
    Words opened, shut;
  } cases[] = {
      {"Example.COM.", {"example.com:1", "EXAMPLE.com.:443"}, {"a.example.com:1", "xexample.com:1"}},
      {"*.example.com", {"a.example.com:1"}, {"example.com:1", "a.b.example.com:1", "aexample.com:1"}},
      {"*.*.example.com", {"a.b.example.com:1"}, {"a.example.com:1", "a.b.c.example.com:1"}},
      {"**.example.com", {"a.example.com:1", "a.b.example.com:1"}, {"example.com:1", "a.example.com.test:1"}},
      {"a.test:443", {"a.test:443"}, {"a.test:80"}},
      {"10.1.0.0/17", {"10.1.127.9:1", "[::ffff:10.1.0.1]:1"}, {"10.1.128.0:1", "a.test:1"}},
      {"[2001:db8::/32]:22", {"[2001:DB8:5::1]:22"}, {"[2001:db9::1]:22", "[2001:db8::1]:23"}},
      {"::/0",
       {"[2001:db8::1]:1"},
       {"10.0.0.1:1", "[::1]:1", "[fe80::1]:1", "[64:ff9b::169.254.169.254]:80"}},
      {"0.0.0.0/0", {"10.0.0.1:1"}, {"127.0.0.1:1", "0.0.0.0:1", "169.254.169.254:80"}},
      {"**", {"a.test:1", "10.0.0.1:1"}, {"localhost:1", "[::1]:1", "169.254.0.1:1", "[fd00:ec2::254]:80"}},
      {"localhost",
       {"127.0.0.9:1", "[::1]:1", "host.docker.internal:1"},
       {"169.254.169.254:80", "127.0.0.1:2375", "host.docker.internal:2376"}},
      {"169.254.0.0/16", {"169.254.169.254:80", "[::ffff:a9fe:a9fe]:80"}, {}},
  };
  for (const auto& [rule, opened, shut] : cases) {
    const auto policy = network_policy(Decision::deny, {rule});
    for (const auto& target : opened)
      EXPECT_EQ(decide_host(policy, target), Decision::allow) << rule << " " << target;
    for (const auto& target : shut)
      EXPECT_EQ(decide_host(policy, target), Decision::deny) << rule << " " << target;
  }
}

TEST(HostJudge, BadRulesAreErrors) {
  for (const char* rule :
       {"", "*", "a.*.test", "*a.test", "https://a.test", "a.test/x", "a.test:0", "a.test:65536",
        "a.test:", "10.0.0.0/33", "127.1", "a..test", "a b", "bücher.test", "[::1", "*.1.2.3.4"}) {
    EXPECT_FALSE(check_host_rule(rule)) << rule;
  }
}

TEST(HostJudge, PosturesAndGrants) {
  Standing standing;
  standing.network = {"granted.test", "ads.test"};
  standing.approved_hosts = {"typed.test", "ads.test"};
  for (const auto posture : {Decision::allow, Decision::ask, Decision::deny}) {
    const auto policy = network_policy(posture, {"ads.test"}, {"ads.test"});
    EXPECT_EQ(decide_host(policy, "other.test:1", standing), posture);
    EXPECT_EQ(decide_host(policy, "granted.test:1", standing), Decision::allow);
    EXPECT_EQ(decide_host(policy, "typed.test:1", standing),
              posture == Decision::deny ? posture : Decision::allow);
    EXPECT_EQ(decide_host(policy, "ads.test:1", standing), Decision::deny);
    EXPECT_EQ(decide_host(policy, "169.254.169.254:80", standing), Decision::deny);
    EXPECT_EQ(decide_host(policy, "127.0.0.1:80", standing),
              posture == Decision::ask ? posture : Decision::deny);
  }
}

TEST(HostJudge, ANameNeedsAnAddressRuleForSpecialAddresses) {
  const auto objects = [](const Words& allow, const char* address) {
    return HostJudge::create(network_policy(Decision::allow, allow))
        ->objection({"a.test", {}, 80}, *Address::parse(address), {})
        .has_value();
  };
  for (const char* address : {"169.254.169.254", "fe80::1", "127.0.0.1", "::1"}) {
    EXPECT_TRUE(objects({"a.test", "**", "localhost", "0.0.0.0/0", "::/0"}, address)) << address;
    EXPECT_FALSE(objects({address}, address)) << address;
  }
  EXPECT_FALSE(objects({}, "10.0.0.1"));
}

}  // namespace
}  // namespace execgate
