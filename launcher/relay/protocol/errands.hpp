#pragma once

#include <optional>
#include <variant>

#include "engine/secrets/login.hpp"

// What the relay asks of the keeper, which has the files and programs that the relay lacks. The relay sends
// the keeper a new socket, and the errand on that. A child of the keeper answers there, and then ends.
namespace execgate::relay {

struct FetchLogin {
  std::string name;
  bool locks = false;  // until the relay closes the socket
};
// Empty tokens remove it.
struct SaveLogin {
  std::string name;
  LoginTokens tokens;
};
// That of a stored secret.
struct RunCommand {
  std::string name;
};
using Errand = std::variant<FetchLogin, SaveLogin, RunCommand>;

struct Outcome {
  std::string failure{};  // empty where it went well; for the user, not the sandbox
  LoginTokens tokens{};   // a command's value is `access`
  uint32_t fresh_seconds = 0;
};

std::string encode(const Errand& errand);
std::string encode(const Outcome& outcome);
std::optional<Errand> decode_errand(std::string_view bytes);
std::optional<Outcome> decode_outcome(std::string_view bytes);

}  // namespace execgate::relay
