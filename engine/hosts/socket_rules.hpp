#pragma once

#include <span>

#include "engine/base/environment.hpp"
#include "engine/base/policy.hpp"

namespace execgate {

// Each run also listens at an abstract name, where root and the organisation's approvers find it.
constexpr std::string_view control_name_prefix = "@execgate/";

// A Unix socket of a process outside the sandbox.
struct SocketFacts {
  std::string place{};  // its real path, or its abstract name with a leading @
  bool is_control_socket = false;
  bool is_daemon_file = false;  // the same file as one of container_daemon_paths()
  bool agent_may_write = false;
};

// An entry of allowSockets, and where it leads now.
struct LocatedEntry {
  Entry entry{};
  std::string real{};
  bool passes_writable_link = false;
};

Ruling judge_socket(std::span<const LocatedEntry> allowed, const SocketFacts& socket);

Words container_daemon_paths(unsigned user, const Environment& environment);

// The C library tries these by itself, and does without them where they are missing.
bool is_optional_service(std::string_view place);

}  // namespace execgate
