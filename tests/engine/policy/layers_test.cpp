#include "engine/policy/layers.hpp"

#include <gmock/gmock.h>

#include "engine/policy/model_hosts.hpp"

namespace execgate {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

class Layers : public testing::Test {
 protected:
  using Texts = std::vector<std::pair<Layer, std::string_view>>;
  static constexpr Layer organisation = Layer::organisation, machine = Layer::machine, run = Layer::run;

  Policy merged(const Texts& texts) {
    std::vector<PolicyFile> files;
    for (const auto& [layer, text] : texts) files.push_back(parse_policy("p.json", text, layer).value());
    files.push_back({.name = "flags", .is_flags = true});
    listing.clear();
    return merge_layers(files, surroundings, &listing).value();
  }

  // default, network and fileWrite.
  std::string settings(const Texts& texts) {
    const Policy policy = merged(texts);
    Words parts;
    for (const Setting& setting : {policy.fallback, policy.network, policy.file_write}) {
      parts.push_back(
          fmt::format("{}/{}", name_of(setting.decision), setting.layer ? name_of(*setting.layer) : "-"));
    }
    return join(parts, " ");
  }

  Words inactive() const {
    Words texts;
    for (const ListedRule& rule : listing) {
      if (!rule.inactive.empty()) texts.push_back(rule.text);
    }
    return texts;
  }

  static Words texts(const std::vector<Entry>& entries) {
    Words out;
    for (const Entry& entry : entries) out.push_back(entry.text);
    return out;
  }

  Surroundings surroundings{Environment({"SOCK=/run/s", "EMPTY=", "HOST=h.test", "BAD=a b"}), "/home/u",
                            "/home/u", "/ws"};
  std::vector<ListedRule> listing;
};

TEST_F(Layers, AnyLayerCanRequireThePrivateView) {
  EXPECT_FALSE(merged({{run, "{}"}}).requires_private_view);
  EXPECT_TRUE(merged({{machine, R"({"view": "private"})"}, {run, "{}"}}).requires_private_view);
}

TEST_F(Layers, AnOrganisationClosesThePortsWithItsOwnOrWithItsHosts) {
  const Texts::value_type ports{run, R"({"allowListen": [3000, "8080", "$UNSET"]})"};
  EXPECT_THAT(texts(merged({ports}).allow_listen), ElementsAre("3000", "8080"));
  EXPECT_THAT(texts(merged({{organisation, R"({"allowListen": [80]})"}, ports}).allow_listen),
              ElementsAre("80"));
  EXPECT_THAT(merged({{organisation, R"({"allowNetwork": []})"}, ports}).allow_listen, IsEmpty());
}

TEST_F(Layers, OnlyARunsFileImpliesSettings) {
  EXPECT_EQ(settings({}), "allow/- deny/- allow/-");
  EXPECT_EQ(settings({{machine, R"({"default": "deny"})"}}), "deny/machine deny/- allow/-");
  EXPECT_EQ(settings({{organisation, R"({"capabilities": {"network": "ask"}})"}}),
            "allow/- ask/organisation allow/-");
  EXPECT_EQ(settings({{run, "{}"}}), "ask/run ask/run ask/run");
  EXPECT_EQ(settings({{run, R"({"default": "deny", "capabilities": {"fileWrite": "allow"}})"}}),
            "deny/run deny/run allow/run");
}

TEST_F(Layers, RunOverridesMachineAndOrganisationOnlyGetsStricter) {
  const auto *allow = R"({"default": "allow"})", *ask = R"({"default": "ask"})",
             *deny = R"({"default": "deny"})";
  EXPECT_EQ(settings({{machine, deny}, {run, allow}}), "allow/run allow/run allow/run");
  EXPECT_EQ(settings({{organisation, ask}, {run, allow}}), "ask/organisation allow/run allow/run");
  EXPECT_EQ(settings({{organisation, ask}, {run, ask}}), "ask/organisation ask/run ask/run");
  EXPECT_EQ(settings({{organisation, ask}, {machine, deny}}), "deny/machine deny/- allow/-");
  EXPECT_THAT(inactive(), ElementsAre("ask"));
}

TEST_F(Layers, WithinALayerTheStrictestStatedSettingHolds) {
  const auto *allow = R"({"default": "allow"})", *deny = R"({"default": "deny"})";
  EXPECT_EQ(settings({{run, deny}, {run, allow}}), "deny/run deny/run deny/run");
  EXPECT_EQ(settings({{run, allow}, {run, "{}"}}), "allow/run allow/run allow/run");
  EXPECT_EQ(settings({{organisation, deny}, {organisation, allow}}), "deny/organisation deny/- allow/-");
}

TEST_F(Layers, AnOrganisationsAllowListClosesItsKindAlone) {
  const Policy policy =
      merged({{organisation, R"({"allowNetwork": [], "filesystem": {"write": ["/w"]}})"},
              {machine, R"({"allowNetwork": ["a.test"], "denyNetwork": ["d.test"], "allowUdp": ["u.test"]})"},
              {run, R"({"commands": {"allow": [{"match": "make", "network": ["m.test"]}]},
                                          "filesystem": {"write": ["/x"], "read": ["/r"]}})"}});
  EXPECT_THAT(inactive(), ElementsAre("a.test", "u.test", "m.test", "/x"));
  EXPECT_THAT(policy.allow_network, IsEmpty());
  EXPECT_THAT(policy.allow_udp, IsEmpty());
  EXPECT_THAT(policy.allow.at(0).network, IsEmpty());
  EXPECT_THAT(texts(policy.deny_network), ElementsAre("d.test"));
  EXPECT_THAT(texts(policy.write), ElementsAre("/w"));
  EXPECT_THAT(texts(policy.read), ElementsAre("/r"));
}

TEST_F(Layers, LowerAsksScriptsAndCredentialsCannotWidenTheOrganisations) {
  const Policy policy = merged(
      {{organisation,
        R"({"default": "deny", "commands": {"allow": ["test"], "ask": ["curl *"]}, "scripts": {"test": "make"},
                          "credentials": [{"env": "A", "hosts": ["a.test"]}]})"},
       {run, R"({"commands": {"allow": ["*"], "ask": ["*"]}, "scripts": {"make": "sh x"},
                 "credentials": [{"env": "A", "hosts": ["b.test"]}]})"}});
  EXPECT_EQ(policy.allow.size(), 1U);
  EXPECT_FALSE(policy.ask.at(0).only_tightens);
  EXPECT_TRUE(policy.ask.at(1).only_tightens);
  EXPECT_THAT(policy.scripts, ElementsAre(Pair("test", "make")));
  EXPECT_THAT(policy.overruled_scripts, ElementsAre(Pair("make", "sh x")));
  ASSERT_EQ(policy.credentials.size(), 1U);
  EXPECT_THAT(policy.credentials[0].hosts, ElementsAre("a.test"));
}

TEST_F(Layers, ExpandsHomeVariablesAndRelativePaths) {
  const Policy policy =
      merged({{run, R"({"allowSockets": ["$SOCK", "@abstract", "$UNSET"], "allowNetwork": ["${HOST}:22"],
      "filesystem": {"read": ["~", "~/a/", "$HOME/b", "./.env", "../up", "$EMPTY/", "/a$$b", "/"]}})"}});
  EXPECT_THAT(texts(policy.allow_sockets), ElementsAre("/run/s", "@abstract"));
  EXPECT_THAT(texts(policy.allow_network), ElementsAre("h.test:22"));
  EXPECT_THAT(texts(policy.read),
              ElementsAre("/home/u", "/home/u/a", "/home/u/b", "/ws/.env", "/ws/../up", "/a$b", "/"));
  EXPECT_THAT(inactive(), ElementsAre("$UNSET", "$EMPTY/"));
}

TEST_F(Layers, RefusesAVariableThatIsNoHostRule) {
  const PolicyFile files[] = {parse_policy("p.json", R"({"denyNetwork": ["$BAD"]})", run).value()};
  EXPECT_THAT(merge_layers(files, surroundings).error().message,
              testing::StartsWith(R"(p.json: denyNetwork: the value of "$BAD")"));
}

TEST_F(Layers, AnotherHomeDoesNotMoveTheOrganisationsPaths) {
  surroundings.home = "/elsewhere";
  const Policy policy =
      merged({{organisation, R"({"filesystem": {"hide": ["~/.ssh"], "read": ["$HOME/docs"]}})"}});
  EXPECT_THAT(texts(policy.hide), ElementsAre("/home/u/.ssh", "/elsewhere/.ssh"));
  EXPECT_THAT(texts(policy.read), ElementsAre("/home/u/docs"));
}

TEST(ModelHosts, FollowTheUsersBaseUrl) {
  const Profile profile{.name = "agent", .model_hosts = {"api.test"}, .credential_service = "xai"};
  const auto hosts = [&](const std::string& url) {
    return model_hosts(profile, Environment({"XAI_BASE_URL=" + url}));
  };
  EXPECT_THAT(hosts("https://u:p@Gateway.test/v1"), ElementsAre("api.test", "gateway.test:443"));
  EXPECT_THAT(hosts("http://[::1]:8080?x"), ElementsAre("api.test", "[::1]:8080"));
  EXPECT_THAT(hosts("https://**/"), ElementsAre("api.test"));
  EXPECT_THAT(hosts(""), ElementsAre("api.test"));
}

}  // namespace
}  // namespace execgate
