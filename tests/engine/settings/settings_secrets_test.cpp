#include "engine/settings/settings_secrets.hpp"

#include <gmock/gmock.h>

#include "engine/base/base64.hpp"
#include "engine/settings/settings_filter.hpp"
#include "engine/settings/tool_settings.hpp"

namespace execgate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string copy_of_tool_file(SettingsSecrets& secrets, std::string_view name, std::string_view text) {
  const SettingsFormat format = settings_format_of(name);
  return print_settings(format, read_tool_settings({name}, format, text, {}, &secrets)->root);
}

Words hosts_and_secrets(const SettingsSecrets& secrets) {
  Words found;
  for (const Credential& each : secrets.credentials)
    found.push_back(fmt::format("{}:{} {}", each.hosts.at(0).name, each.hosts[0].port, each.secret));
  return found;
}

TEST(SettingsSecrets, ARegistrysTokenStaysAsAPlaceholder) {
  for (const auto& [name, text] : std::initializer_list<std::pair<const char*, const char*>>{
           {".npmrc", "registry=https://a.test/\n_authToken=LEAK"},
           {".yarnrc", R"("//a.test/npm/:_authToken" "LEAK")"},
           {".yarnrc.yml", "npmRegistryServer: https://a.test\nnpmAuthToken: LEAK"},
           {".yarnrc.yml", "npmScopes: {s: {npmRegistryServer: 'https://a.test', npmAuthIdent: 'me:LEAK'}}"},
           {".yarnrc.yml", "npmRegistries: {//a.test: {npmAuthToken: LEAK}}"},
           {"pip.conf", "[global]\nextra-index-url =\n  https://b.test/\n  https://me:LEAK@a.test/simple"},
           {"uv.toml", "[[index]]\nurl = 'https://me:LEAK@a.test/simple'"},
           {"uv.toml", "extra-index-url = ['https://__token__:LEAK@a.test/simple']"},
           {"config.toml", "[registries.r]\nindex = 'sparse+https://a.test/'\ntoken = 'Bearer LEAK'"}}) {
    SettingsSecrets secrets;
    const std::string copy = copy_of_tool_file(secrets, name, text);
    ASSERT_THAT(hosts_and_secrets(secrets), ElementsAre("a.test:443 LEAK")) << text;
    EXPECT_THAT(copy, AllOf(HasSubstr(secrets.credentials[0].stand_in), Not(HasSubstr("LEAK"))));
  }
}

TEST(SettingsSecrets, NeitherHalfOfALoginLeaks) {
  for (const char* login :
       {"LEAK-0123456789abcdef", "LEAK-0123456789abcdef:x-oauth-basic", "LEAK-0123456789abcdef:LEAK"}) {
    SettingsSecrets secrets;
    EXPECT_THAT(copy_of_tool_file(secrets, "uv.toml", fmt::format("index-url = 'https://{}@a.test/'", login)),
                Not(HasSubstr("LEAK")));
  }
}

TEST(SettingsSecrets, CargosTokenFindsItsIndexInTheOtherFile) {
  SettingsSecrets secrets;
  copy_of_tool_file(secrets, "config.toml", "registries.r.index = 'sparse+https://a.test:8443/'");
  EXPECT_THAT(copy_of_tool_file(
                  secrets, "credentials.toml",
                  "registry.token = 'LEAK-1'\nregistries.r.token = 'LEAK-2'\nregistries.s.token = 'LEAK-3'"),
              Not(HasSubstr("LEAK")));
  EXPECT_THAT(hosts_and_secrets(secrets), ElementsAre("a.test:8443 LEAK-2"));
}

TEST(SettingsSecrets, WithoutAnHttpsAddressATokenIsDropped) {
  for (const char* text :
       {"_authToken=LEAK", "registry=http://a.test/\n_authToken=LEAK", "registry=http://me:LEAK@a.test/"}) {
    SettingsSecrets secrets;
    EXPECT_THAT(copy_of_tool_file(secrets, ".npmrc", text), Not(HasSubstr("LEAK")));
    EXPECT_THAT(secrets.credentials, IsEmpty());
  }
}

TEST(SettingsSecrets, AVariableWithAnEntryGoesNowhereElse) {
  const CredentialRule rule{"A_TOKEN"};
  SettingsSecrets secrets(Environment({"A_TOKEN=a", "B_TOKEN=b"}), Environment({"A_TOKEN=proxy-managed"}),
                          {{&rule, 1}});
  copy_of_tool_file(secrets, ".npmrc", "//a.test/:_authToken=${A_TOKEN}\n//b.test/:_authToken=${B_TOKEN}");
  EXPECT_THAT(hosts_and_secrets(secrets), ElementsAre("b.test:443 b"));
}

TEST(SettingsSecrets, AnAgentsHeadersPassTheFilter) {
  for (
      const std::string& text : Words{
          R"({"mcpServers": {"s": {"httpUrl": "https://a.test/", "headers": {"Authorization": "Bearer LEAK"}}}})",
          R"({"mcp": {"s": {"url": "https://a.test/", "headers": {"Authorization": "Basic )" +
              to_base64("me:LEAK") + "\"}}}}",
          R"({"provider": {"p": {"options": {"baseURL": "https://a.test/v1", "headers": {"X-Api-Key": "LEAK"}}}}})",
          R"({"env": {"ANTHROPIC_CUSTOM_HEADERS": "X-Api-Key: LEAK\nX-Team: a"}})"}) {
    SettingsSecrets secrets({}, Environment({"ANTHROPIC_BASE_URL=https://a.test"}), {});
    SettingsNode settings = parse_settings(SettingsFormat::json, text).value();
    secrets.take_agent_headers(settings, "a.json");
    EXPECT_THAT(hosts_and_secrets(secrets), ElementsAre("a.test:443 LEAK")) << text;
    EXPECT_THAT(remove_secrets(settings, SecretHandling::replace), IsEmpty()) << text;
  }
}

}  // namespace
}  // namespace execgate
