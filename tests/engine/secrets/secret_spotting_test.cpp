#include "engine/secrets/secret_spotting.hpp"

#include <gtest/gtest.h>

#include "engine/base/base64.hpp"

namespace execgate {
namespace {

// Put together here, so that no scanner takes this file for a leak.
std::string made_up_token(std::string_view prefix) {
  return std::string(prefix) + "MadeUp0123456789MadeUp0123456789";
}

TEST(SecretSpotting, KnowsAValueByItsName) {
  for (const char* name : {"STRIPE_KEY_PROD",
                           "DB_PW",
                           "BW_SESSION",
                           "OP_SESSION_me",
                           "TS_AUTHKEY",
                           "DIRENV_DIFF",
                           "REDIS_PASS_2",
                           "npmAuthIdent",
                           "_auth",
                           "clientSecret",
                           "X-Api-Key",
                           "DB_CREDS",
                           "ADMINPASS",
                           "DBPWD",
                           "ROOTPW",
                           "WIFI_PSK",
                           "API_KEY_BACKEND",
                           "API_KEY_IN",
                           "BUNDLE_GEMS__EXAMPLE__COM",
                           "OTEL_EXPORTER_OTLP_HEADERS"}) {
    EXPECT_TRUE(is_named_secret(name, "abc")) << name;
  }
  for (const char* name :
       {"KEY_LENGTH", "DESKTOP_SESSION", "DBUS_SESSION_BUS_ADDRESS", "apiKeyHelper", "env_key",
        "bearer_token_env_var", "PASSWORD_STORE_DIR", "tokenUrl", "SSH_PUBLIC_KEY", "key", "PROXY_BYPASS",
        "GIT_ASKPASS", "OLDPWD", "JWT_ALGORITHM", "JWT_EXPIRES_IN", "KMS_KEY_ID", "REDIS_KEY_PREFIX",
        "AZURE_KEY_VAULT_URL", "BUNDLE_BUILD__PG"}) {
    EXPECT_FALSE(is_named_secret(name, "abc")) << name;
  }
  for (const char* name : {"key", "OPENAIKEY", "GITHUB_OAUTH", "BASIC_AUTH_B64", "STORAGE_SAS"})
    EXPECT_TRUE(is_named_secret(name, made_up_token(""))) << name;
  for (const char* name : {"WT_SESSION", "GPG_KEY", "STRIPE_PUBLISHABLE_KEY", "PUBKEY", "COMMIT_HASH"})
    EXPECT_FALSE(is_named_secret(name, made_up_token(""))) << name;
}

TEST(SecretSpotting, APathOrASwitchIsNoSecret) {
  for (const char* value :
       {"/home/u/key", "~/key", "/data/account.json", "./a.pem", "account.json", "../id", "true", "0"})
    EXPECT_FALSE(is_named_secret("APP_CREDENTIALS", value)) << value;
  for (const char* value : {"/K7made/up+key", "/pass.word", "$ECRET"})
    EXPECT_TRUE(is_named_secret("APP_SECRET", value)) << value;
}

TEST(SecretSpotting, KnowsTokensByTheirShape) {
  for (const char* prefix : {"ghp_", "sk-ant-api03-", "glpat-", "xoxb-", "AIza", "npm_", "eyJhbGc.eyJ",
                             "x --token ", "Bearer ", "https://hooks.example.com/services/T1/",
                             "https://a.test/?key=", "X-Api-Key:", "dapi", "jdbc:oracle:thin:me/"}) {
    EXPECT_TRUE(holds_secret(made_up_token(prefix))) << prefix;
  }
  EXPECT_TRUE(holds_secret(to_base64(R"({"private_key": "made up"})")));
  EXPECT_TRUE(holds_secret("Server=a;Pwd=b"));
  for (const char* value :
       {"npm_config_update_notifier", "/src/task-runner-for-2024-builds", "sk-learn-is-no-token-at-all",
        "/nix/store/0c7c96gikmzv87i7lv3vq5s1cmfjd6zf-hello/bin", "docker run -u 1000:1000", "info,auth=debug",
        "mysql -p app", "mysql a; ssh -p 22 b", "jdbc:oracle:thin:@//db.test/a"}) {
    EXPECT_FALSE(holds_secret(value)) << value;
  }
}

TEST(SecretSpotting, TellsAPasswordFromAPort) {
  EXPECT_EQ(without_url_logins("postgres://me:123/pw@db.test/app"), "postgres://db.test/app");
  EXPECT_EQ(without_url_logins("me:pw@tcp(db.test)/app"), "tcp(db.test)/app");
  EXPECT_EQ(without_url_logins("smtp://me@a.test:pw@mail.test:587"), "smtp://mail.test:587");
  EXPECT_EQ(without_url_logins(made_up_token("nats://") + "@a.test:4222"), "nats://a.test:4222");
  for (const char* value :
       {"ssh://git@a.test:22/b", "http://localhost:4873/a@1.0", "http://mirror:4873/@scope/a", "npm:a@1"})
    EXPECT_EQ(without_url_logins(value), std::nullopt) << value;
}

TEST(SecretSpotting, ACommandKeepsAllButItsSecrets) {
  EXPECT_EQ(redacted(R"(API_KEY=a ./guard --token 'b c' -u me:d -H "Authorization: Bearer e" --password $F)",
                     TextKind::command),
            R"(API_KEY=proxy-managed ./guard --token 'proxy-managed' -u me:proxy-managed )"
            R"(-H "Authorization: Bearer proxy-managed" --password $F)");
  EXPECT_EQ(redacted("Bash(TOKEN=a)", TextKind::command), "Bash(TOKEN=proxy-managed)");
  EXPECT_EQ(redacted("Bash(mysql -u me -pa app && sshpass -p 'b c' ssh -p 22 d)", TextKind::command),
            "Bash(mysql -u me -pproxy-managed app && sshpass -p 'proxy-managed' ssh -p 22 d)");
  for (const char* rule :
       {"Bash(curl * --token *)", "Bash(gh auth token:*)", "Bash(export TOKEN=*)", "Read(./secrets/**)"})
    EXPECT_EQ(redacted(rule, TextKind::command), rule);
}

TEST(SecretSpotting, GivesUpOnEndlessNesting) {
  std::string value;
  while (value.size() < 100'000) value += "key=";
  EXPECT_TRUE(holds_secret(value));
}

TEST(SecretSpotting, CodeLosesOnlyWhatLooksGenerated) {
  const std::string code = R"(token = sha256_digest_of_it; grep -q 'BEGIN RSA PRIVATE KEY-----' "$1"
password = "password"; curl "https://$USER:$TOKEN@a.test"; if "-----BEGIN PRIVATE KEY-----" in text: stop())";
  EXPECT_EQ(redacted(code, TextKind::code), code);
  const std::string cut_key =
      R"({"a": "-----BEGIN PRIVATE KEY-----\n)" + made_up_token(made_up_token("")) + R"(\""})";
  EXPECT_EQ(redacted(cut_key, TextKind::code), R"({"a": "-----BEGIN PRIVATE KEY-----proxy-managed\""})");
  EXPECT_EQ(redacted(made_up_token("API_KEY=") + "\nsend('" + made_up_token("ghp_") + "')", TextKind::code),
            "API_KEY=proxy-managed\nsend('proxy-managed')");
}

}  // namespace
}  // namespace execgate
