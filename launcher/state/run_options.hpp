#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "engine/base/text.hpp"

namespace execgate {

constexpr int exit_own_failure = 125;

// What the command line says of a run. A text is empty where its option was not given.
struct RunOptions {
  enum class Skills { read_only, read_write, off };
  enum class View { automatic, private_view, shared };
  enum class Backend { seccomp, preload };

  Words command{};
  Words policies{};  // each a path, or JSON text
  Words allow_network{};
  Words deny_network{};
  Words allow_read{}, allow_write{}, allow_sockets{};
  Words bridges{};  // HOST:PORT of servers of whoever started the run
  std::string agent{};
  std::string workspace{};

  View view = View::automatic;
  std::string box{};
  bool docker = false;
  bool has_neighbours = false;
  std::string agent_state{};
  Skills skills = Skills::read_only;
  bool confine_files = true;
  Words passed_variables{};  // NAME or NAME=value

  std::string user{};
  std::string control{};
  std::string audit{};
  std::optional<std::chrono::steady_clock::duration> ask_timeout{};
  bool prompt = true;
  bool fail_on_denial = false;
  std::map<std::string_view, uint64_t> limits{};  // by their keys in a policy
  std::optional<bool> snapshots{};
  Backend backend = Backend::seccomp;

  bool has_many_users() const { return !box.empty() || docker; }
};

}  // namespace execgate
