#include "engine/hosts/route.hpp"

#include <gtest/gtest.h>

namespace execgate {
namespace {

using Way = Route::Way;
using Who = EndpointFacts::Listener;

ConnectionJudge judge_of(Decision posture, const Words& allow, const Words& deny = {},
                         const Words& udp = {}) {
  Policy policy;
  policy.network = {posture};
  for (const auto& text : allow) policy.allow_network.push_back({text});
  for (const auto& text : deny) policy.deny_network.push_back({text});
  for (const auto& text : udp) policy.allow_udp.push_back({text});
  return ConnectionJudge(*HostJudge::create(policy));
}

EndpointFacts facts_at(std::string_view target, Who listener = Who::none) {
  const Destination destination = *Destination::parse(target);
  return {.endpoint = {destination.address, destination.port},
          .placeholder_for = destination.name,
          .is_this_host = destination.name.empty() && destination.address.is_loopback(),
          .listener = listener};
}

Route route_of(const ConnectionJudge& judge, const EndpointFacts& facts) {
  return route_connection(judge, {}, facts, {});
}

TEST(Route, OwnListenersAndDnsNeedNoRuling) {
  const auto judge = judge_of(Decision::deny, {}, {"**"});
  EXPECT_FALSE(route_of(judge, facts_at("127.0.0.1:2375", Who::own)).ruling);
  const Route dns = route_of(judge, facts_at("192.0.2.9:53"));
  EXPECT_TRUE(dns.way == Way::dns && !dns.ruling);
}

TEST(Route, APlaceholderIsJudgedByNameAndRelayed) {
  const auto judge = judge_of(Decision::ask, {"a.test"});
  const Route route = route_of(judge, facts_at("a.test:443"));
  EXPECT_TRUE(route.way == Way::relayed && route.needs_lookup && route.by_name);
  EXPECT_EQ(route.ruling->decision, Decision::allow);
  EXPECT_EQ(route_of(judge, facts_at("b.test:443")).ruling->decision, Decision::ask);
}

TEST(Route, AnAddressIsDirectUnlessItsStreamMustBeSeen) {
  auto facts = facts_at("192.0.2.9:443");
  EXPECT_EQ(route_of(judge_of(Decision::allow, {}), facts).way, Way::direct);
  EXPECT_EQ(route_of(judge_of(Decision::allow, {}, {"b.test"}), facts).way, Way::relayed);
  facts.listed_names = {"b.test", "a.test"};
  const Route listed = route_of(judge_of(Decision::deny, {"a.test"}), facts);
  EXPECT_TRUE(listed.way == Way::relayed && listed.destination.name == "a.test");
  facts.has_credential = true;
  EXPECT_EQ(route_of(judge_of(Decision::allow, {}), facts).way, Way::relayed);
}

TEST(Route, AClosedPortOfThisHostRaisesNoQuestion) {
  const auto judge = judge_of(Decision::ask, {});
  EXPECT_EQ(route_of(judge, facts_at("127.0.0.1:80")).way, Way::closed_port);
  EXPECT_EQ(route_of(judge, facts_at("127.0.0.1:80", Who::other_program)).way, Way::direct);
  auto taken = facts_at("127.0.0.1:80", Who::other_run);
  EXPECT_EQ(route_of(judge, taken).ruling->decision, Decision::deny);
  taken.from_own_network = true;
  EXPECT_EQ(route_of(judge, taken).way, Way::closed_port);
}

TEST(Route, NoRuleOpensAnotherRunOrADaemon) {
  const auto judge = judge_of(Decision::allow, {"localhost", "127.0.0.1"});
  auto gateway = facts_at("192.0.2.1:2375");
  EXPECT_EQ(route_of(judge, gateway).ruling->decision, Decision::allow);
  gateway.is_gateway = true;
  for (const auto& facts : {gateway, facts_at("127.0.0.1:80", Who::other_run)}) {
    EXPECT_EQ(route_of(judge, facts).ruling->decision, Decision::deny);
    EXPECT_TRUE(judge_resolved(judge, {"a.test", {}, facts.endpoint.port}, facts, {}));
  }
  EXPECT_FALSE(judge_resolved(judge, {"a.test", {}, 80}, facts_at("127.0.0.1:80", Who::other_program), {}));
}

TEST(Route, AnAnswerHoldsForItsHostAndPort) {
  auto judge = judge_of(Decision::ask, {});
  judge.note_verdict({"a.test", {}, 80}, true, Basis::approver);
  judge.note_verdict({"a.test", {}, 81}, false, Basis::approver);
  judge.note_verdict({"a.test", {}, 82}, false, Basis::timeout);
  EXPECT_EQ(route_of(judge, facts_at("a.test:80")).ruling->decision, Decision::allow);
  EXPECT_EQ(route_of(judge, facts_at("a.test:81")).ruling->decision, Decision::deny);
  EXPECT_EQ(route_of(judge, facts_at("a.test:82")).ruling->decision, Decision::ask);
  EXPECT_TRUE(judge.may_resolve("a.test", {}));
}

TEST(Route, DatagramsFollowOnlyTheirOwnList) {
  const auto judge = judge_of(Decision::allow, {}, {}, {"a.test:123"});
  EXPECT_EQ(judge_datagram(judge, facts_at("a.test:123"), {}).second.decision, Decision::allow);
  EXPECT_EQ(judge_datagram(judge, facts_at("a.test:124"), {}).second.decision, Decision::deny);
  EXPECT_EQ(judge_datagram(judge, facts_at("192.0.2.9:123"), {}).second.decision, Decision::deny);
}

TEST(Route, AServiceRecordFollowsItsHost) {
  const auto judge = judge_of(Decision::ask, {"*.db.test", "a.test:5222", "**.wide.test"}, {"no.wide.test"});
  for (const char* name : {"_mongodb._tcp.c0.db.test", "_xmpp-client._tcp.a.test", "_sip._udp.wide.test"})
    EXPECT_EQ(judge.judge_query(name, {}).decision, Decision::allow) << name;
  for (const char* name : {"_x._tcp.b.test", "_x._y.a.test", "x._tcp.a.test", "_x._x._tcp.a.test",
                           "_tcp.a.test", "_x._tcp.no.wide.test"})
    EXPECT_EQ(judge.judge_query(name, {}).decision, Decision::deny) << name;
}

TEST(Route, APortOpensByItsEntryOrInAContainer) {
  Policy policy;
  policy.network = {Decision::allow};
  policy.allow_listen = {{"3000"}};
  EXPECT_EQ(judge_listen(policy, 3000, false).decision, Decision::allow);
  EXPECT_EQ(judge_listen(policy, 300, false).decision, Decision::deny);
  EXPECT_EQ(judge_listen(policy, 300, true).decision, Decision::allow);
}

}  // namespace
}  // namespace execgate
