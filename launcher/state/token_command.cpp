#include "launcher/state/token_command.hpp"

#include <unistd.h>

#include <charconv>
#include <ctime>

#include "engine/base/base64.hpp"
#include "engine/base/json_document.hpp"
#include "engine/secrets/credential.hpp"
#include "engine/settings/agent_settings.hpp"
#include "launcher/base/location.hpp"
#include "launcher/state/program_output.hpp"
#include "launcher/state/secret_store.hpp"

namespace execgate {
namespace {

// A password manager may wait for its user.
constexpr std::chrono::seconds time_for_command{120};

bool leads_into(std::string_view path, const Words& folders) {
  if (!path.starts_with('/')) return false;
  Location location = locate(std::string(path));
  location.links.push_back(location.real);
  return std::ranges::any_of(location.links, [&](const std::string& step) {
    return std::ranges::any_of(folders, [&](const std::string& folder) { return is_within(step, folder); });
  });
}

// A shell in the workspace often has its `.venv/bin` on PATH.
Environment without_paths_into(const Words& writable, const Environment& given) {
  Environment environment;
  for (const std::string& entry : given.entries()) {
    const std::string_view name = Environment::name_of(entry), value = Environment::value_of(entry);
    Words kept;
    const auto parts = split(value, ':');
    for (const std::string_view part : parts) {
      if (!leads_into(part, writable)) kept.emplace_back(part);
    }
    if (kept.size() < parts.size()) {
      if (!kept.empty()) environment.set(name, join(kept, ":"));
    } else if (!is_placeholder(value)) {
      environment.set(name, value);
    }
  }
  return environment;
}

Result<> check_names_nothing_in(const Words& writable, const std::string& command,
                                const Environment& environment) {
  for (std::string word : words_of_service({.shell_text = command})) {
    for (const std::string_view home : {"~", "$HOME", "${HOME}"}) {
      if (is_within(word, home)) word.replace(0, home.size(), environment.get("HOME").value_or(""));
    }
    Words paths{path_in("/", word)};
    for (const std::string_view folder : split(environment.get("PATH").value_or(""), ':'))
      paths.push_back(path_in(folder, word));
    if (std::ranges::any_of(paths, [&](const std::string& path) { return leads_into(path, writable); }))
      return fail("it was not run, since the sandbox can change {}", shell_quoted(word));
  }
  return {};
}

// A JSON Web Token says itself when it ends.
uint32_t seconds_fresh(std::string_view token, uint32_t at_most) {
  constexpr int64_t margin = 30;
  const auto parts = split(token, '.');
  std::string encoded(parts.size() == 3 ? parts[1] : "");
  std::ranges::replace(encoded, '-', '+');
  std::ranges::replace(encoded, '_', '/');
  const std::string claims = from_base64(encoded);
  const auto document = JsonDocument::parse("", claims);
  const JsonValue* end = document ? document->root.find("exp") : nullptr;
  int64_t time = 0;
  if (end == nullptr ||
      std::from_chars(end->text.data(), end->text.data() + end->text.size(), time).ec != std::errc{})
    return at_most;
  return std::clamp<int64_t>(std::max<int64_t>(time, 0) - std::time(nullptr) - margin, 0, at_most);
}

}  // namespace

Result<TokenCommand> TokenCommand::from_stored(std::string_view value) {
  TokenCommand command;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), command.seconds);
  if (error != std::errc{} || end == value.end() || *end != ' ') return fail("no command is stored");
  command.text.assign(end + 1, value.end());
  return command;
}

Result<Environment> read_token_commands(const Places& places) {
  const Environment stored = TRY(read_stored_secrets(places));
  Environment commands;
  for (const std::string& entry : stored.entries()) {
    const std::string_view variable = variable_of_stored(entry);
    if (Environment::name_of(entry) != variable) commands.set(variable, Environment::value_of(entry));
  }
  return commands;
}

Result<FreshToken> run_token_command(const TokenCommand& command, const Environment& environment,
                                     const Words& writable, int cancel) {
  const Environment safe = without_paths_into(writable, environment);
  TRY(check_names_nothing_in(writable, command.text, safe));
  std::string value =
      TRY(clean_secret(TRY(output_of({"/bin/sh", "-c", command.text}, safe, time_for_command, cancel))));
  const uint32_t seconds = seconds_fresh(value, command.seconds);
  return FreshToken{std::move(value), seconds};
}

}  // namespace execgate
