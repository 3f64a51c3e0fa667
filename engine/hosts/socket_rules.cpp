#include "engine/hosts/socket_rules.hpp"

#include <algorithm>

#include "engine/hosts/host_judge.hpp"

namespace execgate {
namespace {

bool has_daemon_name(std::string_view place) {
  constexpr std::array<std::string_view, 11> names{"docker.sock",
                                                   "docker.raw.sock",
                                                   "dockershim.sock",
                                                   "cri-dockerd.sock",
                                                   "containerd.sock",
                                                   "podman.sock",
                                                   "containerd.sock.ttrpc",
                                                   "crio.sock",
                                                   "buildkitd.sock",
                                                   "docker-cli.sock",
                                                   "podman-machine-default-api.sock"};
  return std::ranges::count(names, base_name(place)) > 0 || place.starts_with("@/containerd-shim/");
}

// The sandbox could point a link at any socket. One that lies where it can write, it could also move.
bool opens_socket(const LocatedEntry& located, const SocketFacts& socket) {
  if (socket.place.starts_with('@') || located.entry.text.starts_with('@'))
    return located.entry.text == socket.place;
  return is_within(socket.place, located.real) && (!located.passes_writable_link || socket.agent_may_write);
}

}  // namespace

Ruling judge_socket(std::span<const LocatedEntry> allowed, const SocketFacts& socket) {
  if (socket.is_control_socket || socket.place.starts_with(control_name_prefix))
    return {.by = Basis::rule, .reason = "No sandbox may answer questions."};
  if (socket.is_daemon_file || has_daemon_name(socket.place)) return container_daemon_ruling();
  for (const LocatedEntry& located : allowed) {
    if (opens_socket(located, socket))
      return {Decision::allow, Basis::rule, located.entry.text, located.entry.layer};
  }
  return {.by = Basis::fallback, .missing = {"allowSockets", socket.place}};
}

Words container_daemon_paths(unsigned user, const Environment& environment) {
  const std::string runtime = fmt::format("/run/user/{}", user);
  Words paths{"/var/run/docker.sock", "/run/containerd/containerd.sock", "/run/podman/podman.sock",
              runtime + "/docker.sock", runtime + "/podman/podman.sock"};
  for (const char* variable : {"DOCKER_HOST", "CONTAINER_HOST", "CONTAINERD_ADDRESS"}) {
    constexpr std::string_view scheme = "unix://";
    std::string url(environment.get(variable).value_or(""));
    if (url.starts_with(scheme)) url.erase(0, scheme.size());
    if (url.starts_with('/')) paths.push_back(std::move(url));
  }
  return paths;
}

bool is_optional_service(std::string_view place) {
  constexpr std::array<std::string_view, 8> folders{
      "/run/nscd",         "/var/run/nscd",      "/run/systemd/resolve", "/run/systemd/userdb",
      "/run/avahi-daemon", "/var/lib/sss/pipes", "/run/systemd/journal", "/dev/log"};
  return std::ranges::any_of(folders, [&](auto folder) { return is_within(place, folder); }) ||
         place == "/run/systemd/machine/io.systemd.Machine";
}

}  // namespace execgate
