#pragma once

#include "launcher/setup/description.hpp"

namespace execgate {

// As the sandbox sees them.
constexpr const char* engine_socket = "/run/docker.sock";
constexpr const char* engine_data = "/run/engine/data";

// An error where the user cannot make a network device.
Result<> check_tun_device();

// Adds to the view what a container engine needs. It comes after the private home.
Result<> plan_engine(FilePlan& plan, const SetupRequest& request, EnvironmentChanges& variables);

// The engine makes mounts, which Landlock forbids, and paths, which the broker cannot judge. So mounts alone
// confine it, and where they cannot say what the rules do, it gets less.
struct EngineLimits {
  static EngineLimits of(const SandboxDescription& sandbox);

  bool gives_less() const { return !read_only.empty() || !closed.empty() || !frozen.empty(); }

  Words read_only;  // with all below them
  Words closed;
  // Mounts that hold one that must stay where it is. From another mount namespace, it could be renamed or
  // removed.
  Words frozen;
  Words warnings;
};

}  // namespace execgate
