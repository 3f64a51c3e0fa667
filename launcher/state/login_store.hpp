#pragma once

#include "engine/secrets/login.hpp"
#include "launcher/base/fd.hpp"
#include "launcher/state/places.hpp"

namespace execgate {

// The logins that were made in one agent's sandboxes: a folder with a file for each.
class LoginStore {
 public:
  // `state_folder` is the real path of --agent-state, which has logins of its own.
  LoginStore(const Places& places, std::string_view agent, const std::string& state_folder = "");
  // Those of every agent and state folder.
  static std::vector<LoginStore> all(const Places& places);

  std::string_view agent() const;
  Words names() const;
  // Empty tokens stand for a login that does not exist.
  Result<LoginTokens> read(const std::string& name) const;
  Result<> write(const std::string& name, const LoginTokens& tokens) const;
  // A refresh token works once, so one run at a time may use it.
  Result<Fd> lock() const;

 private:
  explicit LoginStore(std::string folder) : folder_(std::move(folder)) {}
  Result<std::string> file_of(const std::string& name) const;

  std::string folder_;
};

}  // namespace execgate
