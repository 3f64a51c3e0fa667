#include "launcher/gates/socket/connect/unix_access.hpp"

#include <netinet/tcp.h>
#include <sys/sysmacros.h>

#include "launcher/base/io.hpp"
#include "launcher/base/location.hpp"
#include "launcher/decide/control_mark.hpp"
#include "launcher/kernel/path_resolver.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

bool is_same_file(const std::string& path, const struct stat& status) {
  struct stat other{};
  return stat(path.c_str(), &other) == 0 && FileId::of(other) == FileId::of(status);
}

// By name, and by inode for a hard link or a second mount of one in its usual place.
bool is_container_daemon(std::string_view place, const struct stat& status) {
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
  if (std::ranges::count(names, base_name(place)) > 0 || place.starts_with("@/containerd-shim/")) return true;
  const std::string user = fmt::format("/run/user/{}", getuid());
  Words paths{"/var/run/docker.sock", "/run/containerd/containerd.sock", "/run/podman/podman.sock",
              user + "/docker.sock", user + "/podman/podman.sock"};
  for (const char* variable : {"DOCKER_HOST", "CONTAINER_HOST", "CONTAINERD_ADDRESS"}) {
    const char* value = std::getenv(variable);
    std::string_view url = value != nullptr ? value : "";
    if (url.starts_with("unix://")) url.remove_prefix(std::strlen("unix://"));
    if (url.starts_with('/')) paths.emplace_back(url);
  }
  return std::ranges::any_of(paths, [&](const auto& path) { return is_same_file(path, status); });
}

// Links are followed anew each time, as a login may point one at a new key agent. But so could the sandbox.
bool leads_to(const std::string& path, const std::string& place, const UnixAccess::Rules& rules) {
  const Location location = locate(path);
  return is_within(place, location.real) &&
         (std::ranges::none_of(location.links, rules.agent_may_write) || rules.agent_may_write(place));
}

// The C library tries these by itself, and does without them where they are missing.
bool is_optional_service(std::string_view place) {
  constexpr std::array<std::string_view, 8> folders{
      "/run/nscd",         "/var/run/nscd",      "/run/systemd/resolve", "/run/systemd/userdb",
      "/run/avahi-daemon", "/var/lib/sss/pipes", "/run/systemd/journal", "/dev/log"};
  return std::ranges::any_of(folders, [&](auto folder) { return is_within(place, folder); }) ||
         place == "/run/systemd/machine/io.systemd.Machine";
}

// On btrfs and overlayfs, stat() gives another device than the one that the kernel lists.
dev_t file_system_device(int file) {
  struct statx status{};
  if (statx(file, "", AT_EMPTY_PATH, STATX_MNT_ID, &status) != 0) return 0;
  const auto mounts = read_file("/proc/self/mountinfo", 64 << 20).value_or("");
  const auto id = fmt::format("{} ", status.stx_mnt_id);
  for (const auto line : split(mounts, '\n')) {
    if (!line.starts_with(id)) continue;
    const auto numbers = split(split(line, ' ').at(2), ':');
    return makedev(std::stoul(std::string(numbers.at(0))), std::stoul(std::string(numbers.at(1))));
  }
  return 0;
}

// A datagram socket's connect reaches no server, yet tells a file whose socket is gone.
Result<bool> is_left_over(const SocketAddress& address) {
  const Fd probe = TRY(open_socket(AF_UNIX, SOCK_DGRAM));
  return start_connect(probe.get(), address) == ECONNREFUSED;
}

}  // namespace

Ruling UnixAccess::judge(const Rules& rules, const std::string& place, const struct stat& status) {
  if (is_control_socket(status)) return {.by = Basis::rule, .reason = "No sandbox may answer questions."};
  if (is_container_daemon(place, status)) return container_daemon_ruling();
  for (const auto& entry : rules.allowed) {
    const bool matches = place.starts_with('@') || entry.text.starts_with('@')
                             ? entry.text == place
                             : leads_to(entry.text, place, rules);
    if (matches) return {Decision::allow, Basis::rule, entry.text, entry.layer};
  }
  return {.by = Basis::fallback, .reason = "To allow it, add it to allowSockets."};
}

// An accepted socket has its listener's name, so a stream's established ones are left out.
Result<ListedSockets> UnixAccess::sockets_at(std::string_view name, int file, int type) {
  const uint32_t states = type == SOCK_DGRAM ? SocketDiag::any_state : 1U << TCP_LISTEN | 1U << TCP_CLOSE;
  auto sockets = TRY(local_.diag().unix_sockets(states));
  if (file < 0) {
    std::erase_if(sockets, [&](const auto& socket) { return socket.name != name; });
    return sockets;
  }
  const auto status = TRY(status_of(file));
  std::erase_if(sockets, [&](const auto& socket) {
    return socket.file_inode != static_cast<uint32_t>(status.st_ino) ||
           (socket.file_device != status.st_dev && socket.file_device != file_system_device(file));
  });
  return sockets;
}

Result<std::optional<UnixPeer>> UnixAccess::admit(const WaitingCallPtr& call, const SocketAddress& address,
                                                  int type) {
  const auto turn_away = [&](int error) {
    call->fail(error);
    return std::nullopt;
  };
  const std::string_view name = address.unix_name();
  if (name.empty()) return turn_away(EINVAL);
  UnixPeer peer{{}, address};
  struct stat status{};
  if (name.front() != '\0') {
    auto file = resolve_path(call->target(), AT_FDCWD, name, LastLink::follow);
    if (!file) return turn_away(file.error().code != 0 ? file.error().code : EPERM);
    peer = {std::move(*file), {}};
    peer.address = SocketAddress::of_unix(fd_link(peer.file.get()));
    status = TRY(status_of(peer.file.get()));
    if (!S_ISSOCK(status.st_mode)) return turn_away(ECONNREFUSED);
  }
  auto sockets = TRY(sockets_at(name, peer.file.get(), type));
  if (!is_control_socket(status) && local_.are_own(sockets)) {
    peer.own = std::move(sockets);
    return std::optional(std::move(peer));
  }
  if (sockets.empty() && (!peer.file || TRY(is_left_over(peer.address)))) return turn_away(ECONNREFUSED);

  const auto place = peer.file ? TRY(path_of(peer.file.get())) : "@" + std::string(name.substr(1));
  const Ruling ruling = judge(rules_, place, status);
  if (ruling.by == Basis::fallback && is_optional_service(place)) return turn_away(ENOENT);
  const auto verdict = hosts_.record("unix:" + place, hosts_.caller_of(call->target()), ruling);
  if (verdict.allowed) return std::optional(std::move(peer));
  call->refuse(verdict.refusal);
  return std::nullopt;
}

}  // namespace execgate
