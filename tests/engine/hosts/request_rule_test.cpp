#include <gtest/gtest.h>

#include "engine/hosts/request_list.hpp"

namespace execgate {
namespace {

RequestList list_of_requests(const Words& rules) {
  RequestList list;
  for (const std::string& rule : rules) EXPECT_TRUE(list.add({rule})) << rule;
  return list;
}

TEST(RequestRule, WhatAnAllowAndADenyMatch) {
  const std::tuple<const char*, const char*, bool, bool> cases[] = {
      {"GET a.test/**", "GET a.test/", true, true},
      {"GET a.test/x/**", "GET a.test/x", true, true},
      {"GET a.test/x/**", "GET a.test/xy", false, false},
      {"GET a.test/x/*", "GET a.test/x/", false, false},
      {"GET a.test/x/*", "GET a.test/x/y/z", false, false},
      {"GET a.test/x/*", "GET a.test/x/**", true, true},
      {"GET a.test/**/*.tgz", "GET a.test/a/b.tgz/c.tgz", true, true},
      {"GET a.test/**/a/b/**/c", "GET a.test/a/a/b/c/c", true, true},
      {"get A.test/x", "GET a.test/X", false, true},
      {"GET a.test/x", "HEAD a.test/x", false, true},
      {"GET a.test/x/*", "GET a.test/x/y%2Fz", false, true},
      {"GET a.test/x/y", "GET a.test/x;a/y", false, true},
      {"GET a.test/x%2Fy/**", "GET a.test/x%2fy/z", true, true},
      {"GET a.test/caf\u00e9", "GET a.test/caf%C3%A9", true, true},
      {"* *.a.test:8443/", "PUT b.a.test:8443/", true, true},
      {"* *.a.test:8443/", "PUT b.a.test/", false, false},
      {"* **/**", "PUT b.a.test/", true, true},
      {"* **/**", "PUT localhost/", false, false},
      {"* localhost/**", "PUT 127.0.0.1/", true, true},
      {"* [2001:db8::1]/**", "PUT [2001:db8::1]:80/", true, true},
  };
  for (const auto& [rule, text, allows, denies] : cases) {
    const RequestList list = list_of_requests({rule});
    const Request request = Request::parse(text).value();
    EXPECT_EQ(list.surely_matching(request) != nullptr, allows) << rule << " and " << text;
    EXPECT_EQ(list.maybe_matching(request) != nullptr, denies) << rule << " and " << text;
  }
}

TEST(RequestRule, TheIndexFindsTheFirstOfMany) {
  Words rules;
  for (int number = 0; number < 300; ++number)
    rules.push_back(fmt::format("* a.test/r/{}/{}/**", number % 20, number / 20));
  Words with_wide = rules;
  with_wide.emplace_back("* **/**");
  const RequestList list = list_of_requests(with_wide);
  for (const std::string& rule : rules)
    EXPECT_EQ(list.surely_matching(*Request::parse("PUT" + rule.substr(1)))->text, rule);
}

TEST(RequestRule, EachNumberOfStarsNamesItsOwnHosts) {
  const RequestList list = list_of_requests({"GET *.test/", "GET *.*.test/"});
  EXPECT_NE(list.naming({"a.b.test"}), nullptr);
  EXPECT_EQ(list_of_requests({"GET *.test/"}).covering(*RequestRule::parse("GET *.*.test/")), nullptr);
}

TEST(RequestRule, Covering) {
  const auto covers = [](const char* wide, const char* narrow) {
    return list_of_requests({wide}).covering(*RequestRule::parse(narrow)) != nullptr;
  };
  EXPECT_TRUE(covers("* **.test/a/**", "GET *.b.test:1/a/*/**"));
  EXPECT_FALSE(covers("* a.test/a/*", "GET a.test/a/**"));
  EXPECT_FALSE(covers("GET a.test/**", "* a.test/"));
  EXPECT_FALSE(covers("* a.test:1/**", "* a.test/"));
  EXPECT_FALSE(covers("* *.test/**", "* **.test/"));
}

}  // namespace
}  // namespace execgate
