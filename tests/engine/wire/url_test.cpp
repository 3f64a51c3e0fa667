#include "engine/wire/url.hpp"

#include <gtest/gtest.h>

#include "engine/base/base64.hpp"

namespace execgate {
namespace {

TEST(Url, SplitsWhatPeopleType) {
  const Url url = Url::split("HTTPS://me:p@ss@[::1]:8443/a@b?c=d");
  EXPECT_TRUE(url.has_scheme("https"));
  EXPECT_EQ(url.login, "me:p@ss");
  EXPECT_EQ(url.host(), "[::1]");
  EXPECT_EQ(url.port(), "8443");
  EXPECT_EQ(url.path(), "/a@b");
  EXPECT_EQ(url.query(), "c=d");
  EXPECT_EQ(Url::split("a.test/?to=http://b.test").authority, "a.test");
  EXPECT_EQ(Url::split_server("me:a/b#c@proxy.test:3128/").authority, "proxy.test:3128");
}

TEST(Url, DecodesOnlyWholeEscapes) {
  EXPECT_EQ(percent_decoded("%41%4g%-1%2f%4"), "A%4g%-1/%4");
}

TEST(Base64, RoundTripsEveryLength) {
  EXPECT_EQ(to_base64("\xff"
                      "a"),
            "/2E=");
  for (std::string bytes; bytes.size() < 8; bytes += '\xf1') EXPECT_EQ(from_base64(to_base64(bytes)), bytes);
  EXPECT_EQ(from_base64("YWJjZ ignored"), "abc");
}

}  // namespace
}  // namespace execgate
