#include "engine/secrets/withholding.hpp"

#include <gmock/gmock.h>

#include "engine/secrets/secret_spotting.hpp"

namespace execgate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

struct Outcome : Withheld {
  Words environment;
  std::string secret_for(std::string_view host) const {
    for (const Credential& credential : credentials) {
      if (credential.covers(*Destination::parse(host))) return credential.secret;
    }
    return "";
  }
};

Outcome withhold(Words entries, const SecretSources& sources = {}) {
  Environment environment(std::move(entries));
  Withheld withheld = withhold_secrets(sources, environment).value();
  return {std::move(withheld), environment.entries()};
}

TEST(SecretSpotting, KnowsNamesByTheirWords) {
  for (const char* name : {"TOKEN", "NPM_TOKEN", "AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID", "PGPASSWORD",
                           "MYSQL_PWD", "my_api_key", "npm_config__authToken", "STRIPE_KEY", "DB_PASS",
                           "TOKEN2", "API_KEY_PROD", "DOCKER_AUTH_CONFIG", "SLACK_WEBHOOK_URL"}) {
    EXPECT_TRUE(is_secret_name(name)) << name;
  }
  for (const char* name :
       {"", "_", "PWD", "OLDPWD", "PATH", "SSH_AUTH_SOCK", "TOKENIZERS_PARALLELISM", "SECRETARY",
        "MAX_THINKING_TOKENS", "GIT_CONFIG_KEY_0", "GIT_ASKPASS", "XAUTHORITY", "MONKEY", "KEY"}) {
    EXPECT_FALSE(is_secret_name(name)) << name;
  }
}

TEST(SecretSpotting, KnowsValues) {
  for (const char* value :
       {"Server=a;Password=b;", "-Ddb.password=x", "--api-key=x", "https://a.test/?access_token=x",
        "Authorization: Bearer x", R"({"apiKey":"x"})", "-----BEGIN EC PRIVATE KEY-----\nx"}) {
    EXPECT_TRUE(holds_secret(value)) << value;
  }
  for (const char* value : {"", "=", "/opt/secret:/usr/bin", "*.key=01;32:*.tar=01", "() { token=$1; }",
                            "password=", "--max-tokens=5"}) {
    EXPECT_FALSE(holds_secret(value)) << value;
  }
}

TEST(SecretSpotting, CutsLoginsFromUrls) {
  EXPECT_EQ(without_url_logins("postgres://me:p@ss#1@db.test:5432/a"), "postgres://db.test:5432/a");
  EXPECT_EQ(without_url_logins("https://t0ken@a.test/ redis://:pw@b.test"), "https://a.test/ redis://b.test");
  for (const char* value : {"ssh://git@a.test:22/r", "https://a.test:8443/@scope/x", "git@a.test:r", "://"}) {
    EXPECT_EQ(without_url_logins(value), std::nullopt) << value;
  }
}

TEST(Withholding, RemovesSecretsAndNamesThemOnce) {
  const auto outcome = withhold({"A=1", "NPM_TOKEN=x", "NPM_TOKEN=y", "DB=mysql://u:p@db.test/",
                                 "EMPTY_TOKEN=", "GIT_CONFIG_VALUE_0=AUTHORIZATION: basic eA=="});
  EXPECT_THAT(outcome.environment,
              ElementsAre("A=1", "DB=mysql://db.test/", "EMPTY_TOKEN=", "GIT_CONFIG_VALUE_0="));
  EXPECT_THAT(outcome.notes, ElementsAre(HasSubstr("NPM_TOKEN, the login in DB, GIT_CONFIG_VALUE_0")));
  EXPECT_THAT(outcome.credentials, IsEmpty());
}

TEST(Withholding, KnownServiceGetsPlaceholderAndCopiesGo) {
  const auto outcome = withhold({"ANTHROPIC_API_KEY=made-up-key\r\n", "COPY=-H made-up-key"});
  EXPECT_THAT(outcome.environment, ElementsAre("ANTHROPIC_API_KEY=proxy-managed"));
  EXPECT_EQ(outcome.secret_for("api.anthropic.com:443"), "made-up-key");
  EXPECT_EQ(outcome.secret_for("api.anthropic.com:8443"), "");
  EXPECT_EQ(outcome.secret_for("anthropic.com:443"), "");
}

TEST(Withholding, PassedVariablesStayAndAreNotRelayed) {
  const auto outcome =
      withhold({"GH_TOKEN=a", "X_SECRET=b"}, {.passed = {"GH_TOKEN", "X_SECRET", "NEW_TOKEN=c"}});
  EXPECT_THAT(outcome.environment, ElementsAre("GH_TOKEN=a", "X_SECRET=b", "NEW_TOKEN=c"));
  EXPECT_THAT(outcome.credentials, IsEmpty());
  EXPECT_THAT(outcome.notes, IsEmpty());
}

TEST(Withholding, EnvironmentWinsOverStore) {
  const SecretSources sources{.stored = Environment({"GH_TOKEN=stored", "UNUSED=stored"})};
  EXPECT_EQ(withhold({"GITHUB_TOKEN=given"}, sources).secret_for("github.com:443"), "given");
  const auto outcome = withhold({}, sources);
  EXPECT_EQ(outcome.secret_for("api.github.com:443"), "stored");
  EXPECT_THAT(outcome.environment,
              UnorderedElementsAre("GH_TOKEN=proxy-managed", "GITHUB_TOKEN=proxy-managed"));
}

TEST(Withholding, KeyDoesNotOverrideALoginMadeInside) {
  const Words given{"CODEX_HOME=/state", "OPENAI_API_KEY=k"};
  EXPECT_THAT(withhold(given).environment, testing::Contains("CODEX_API_KEY=proxy-managed"));
  const SecretSources logged_in{.exists = [](const std::string& path) { return path == "/state/auth.json"; }};
  EXPECT_THAT(withhold(given, logged_in).environment,
              ElementsAre("CODEX_HOME=/state", "OPENAI_API_KEY=proxy-managed"));
}

TEST(Withholding, EntryReplacesTheServicesHosts) {
  const CredentialRule rules[] = {{"GITHUB_TOKEN", {"*.corp.test"}, "Authorization", "Bearer %s"},
                                  {"UNSET", {"unset.test"}, "Authorization", "%s"}};
  const auto outcome = withhold({"GITHUB_TOKEN=corp"}, {.rules = rules});
  EXPECT_EQ(outcome.secret_for("git.corp.test:8443"), "corp");
  EXPECT_EQ(outcome.credentials.size(), 1);
}

TEST(Withholding, OrganisationsCredentialCannotBePassed) {
  const CredentialRule rules[] = {{"DEPLOY", {"a.test"}, "Authorization", "%s", Layer::organisation}};
  Environment environment({"DEPLOY=x"});
  EXPECT_FALSE(withhold_secrets({.rules = rules, .passed = {"DEPLOY"}}, environment));
}

TEST(Withholding, BaseUrlGetsTheKeyOrTheUserIsToldHow) {
  const std::string gateway = "OPENAI_BASE_URL=https://Gateway.test:8443/v1";
  EXPECT_EQ(withhold({"OPENAI_API_KEY=k", gateway}).secret_for("gateway.test:8443"), "k");
  EXPECT_EQ(withhold({"OPENAI_API_KEY=k", gateway}).secret_for("gateway.test:443"), "");
  EXPECT_THAT(withhold({"OPENAI_API_KEY=k", "OPENAI_BASE_URL=http://localhost:4000"}).notes,
              ElementsAre(HasSubstr("--env OPENAI_API_KEY")));
  const auto stored = withhold({gateway}, {.stored = Environment({"OPENAI_API_KEY=k"})});
  EXPECT_EQ(stored.secret_for("gateway.test:8443"), "");
  EXPECT_THAT(stored.notes, ElementsAre(HasSubstr("\"credentials\" entry")));
}

TEST(Withholding, ValueThatWouldBreakAHeaderIsDropped) {
  const auto outcome = withhold({"XAI_API_KEY=a\r\nHost: b"});
  EXPECT_THAT(outcome.environment, IsEmpty());
  EXPECT_THAT(outcome.credentials, IsEmpty());
  EXPECT_THAT(outcome.notes.front(), HasSubstr("one line"));
}

TEST(Withholding, AnOuterRunsPlaceholderIsLeftAlone) {
  const auto outcome = withhold({"XAI_API_KEY=proxy-managed"});
  EXPECT_THAT(outcome.environment, ElementsAre("XAI_API_KEY=proxy-managed"));
  EXPECT_THAT(outcome.credentials, IsEmpty());
}

TEST(SecretSpotting, CutsAPasswordThatWasNotEscaped) {
  for (const std::string password : {"pa/ss", "/pass", "1a/b/c", "pa?ss", "12#ss", "p:a/ss", "p\"w"}) {
    EXPECT_EQ(without_url_logins("postgres://me:" + password + "@db.test/a"), "postgres://db.test/a")
        << password;
  }
  EXPECT_THAT(withhold({"DB=jdbc:sqlserver://db.test:1433;password=p@ssword"}).environment, IsEmpty());
}

TEST(SecretSpotting, TakesNoOtherAtSignForALogin) {
  for (const char* value : {R"({"url":"https://a.test","mail":"me@b.test"})", "https://a.test?to=me@b.test",
                            "https://[::1]/@scope", "mongodb://a.test:1,b.test:2/?app=me@b.test"}) {
    EXPECT_EQ(without_url_logins(value), std::nullopt) << value;
  }
}

TEST(Withholding, HostsOwnKeyWinsOverOneThatABaseUrlSendsThere) {
  const auto outcome =
      withhold({"OPENAI_API_KEY=a", "OPENAI_BASE_URL=https://openrouter.ai/v1", "OPENROUTER_API_KEY=b"});
  EXPECT_EQ(outcome.secret_for("openrouter.ai:443"), "b");
}

TEST(Withholding, BaseUrlIsReadAsClientsReadIt) {
  EXPECT_EQ(withhold({"XAI_API_KEY=k", "XAI_BASE_URL=HTTPS://a.test\r"}).secret_for("a.test:443"), "k");
  EXPECT_THAT(withhold({"XAI_BASE_URL=http://a.test"}, {.stored = Environment({"XAI_API_KEY=k"})}).notes,
              ElementsAre(HasSubstr("export it and use --env")));
}

}  // namespace
}  // namespace execgate
