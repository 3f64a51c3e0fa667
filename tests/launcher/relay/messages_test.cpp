#include "launcher/relay/protocol/messages.hpp"

#include <gtest/gtest.h>

namespace execgate::relay {
namespace {

TEST(RelayMessages, OnlyAWholeMessageIsDecoded) {
  const std::string bytes =
      encode(DnsReply{UINT64_MAX - 1, "reply", {DnsCode::ok, {Address::loopback(true)}, 7}});
  const auto reply = std::get<DnsReply>(decode_report(bytes).value());
  EXPECT_EQ(reply.job, UINT64_MAX - 1);
  EXPECT_EQ(reply.message, "reply");
  EXPECT_EQ(reply.lookup.addresses, std::vector{Address::loopback(true)});
  EXPECT_EQ(reply.lookup.seconds, 7U);
  for (size_t size = 0; size < bytes.size(); ++size) EXPECT_FALSE(decode_report(bytes.substr(0, size)));
  EXPECT_FALSE(decode_report(bytes + "x"));
  EXPECT_FALSE(decode_report("\xff"));
}

TEST(RelayMessages, AListsLengthIsNotBelieved) {
  const std::string empty = encode(NameServers{});
  EXPECT_FALSE(decode_order(empty.substr(0, 1) + "\xff\xff\xff\xff"));
}

}  // namespace
}  // namespace execgate::relay
