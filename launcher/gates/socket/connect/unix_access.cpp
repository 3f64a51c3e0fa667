#include "launcher/gates/socket/connect/unix_access.hpp"

#include <netinet/tcp.h>
#include <sys/sysmacros.h>

#include "engine/hosts/socket_rules.hpp"
#include "launcher/base/io.hpp"
#include "launcher/base/location.hpp"
#include "launcher/decide/control_mark.hpp"
#include "launcher/kernel/path_resolver.hpp"
#include "launcher/kernel/socket_io.hpp"
#include "launcher/state/places.hpp"

namespace execgate {
namespace {

bool is_same_file(const std::string& path, const struct stat& status) {
  struct stat other{};
  return stat(path.c_str(), &other) == 0 && FileId::of(other) == FileId::of(status);
}

// On btrfs and overlayfs, stat() gives another device than the one that the kernel lists.
dev_t file_system_device(int file, pid_t viewer) {
  const auto mount = mount_of(file, viewer);
  if (!mount) return 0;
  const auto numbers = split(mount->device, ':');
  return makedev(std::stoul(std::string(numbers.at(0))), std::stoul(std::string(numbers.at(1))));
}

// A datagram socket's connect reaches no server, yet tells a file whose socket is gone.
Result<bool> is_left_over(const SocketAddress& address) {
  const Fd probe = TRY(open_socket(AF_UNIX, SOCK_DGRAM));
  return start_connect(probe.get(), address) == ECONNREFUSED;
}

}  // namespace

// Links are followed anew each time, as a login may point one at a new key agent.
Ruling UnixAccess::judge(const Rules& rules, const std::string& place, const struct stat& status) {
  const auto is_that_file = [&](const std::string& path) { return is_same_file(path, status); };
  const SocketFacts facts{.place = place,
                          .is_control_socket = is_control_socket(status),
                          .is_daemon_file = std::ranges::any_of(
                              container_daemon_paths(getuid(), own_environment()), is_that_file),
                          .agent_may_write = place.starts_with('/') && rules.agent_may_write(place)};
  const auto judge_under = [&](const Policy& policy) {
    std::vector<LocatedEntry> allowed;
    for (const Entry& entry : policy.allow_sockets) {
      const Location location = entry.text.starts_with('@') ? Location{} : locate(entry.text);
      allowed.push_back({entry, location.real, std::ranges::any_of(location.links, rules.agent_may_write)});
    }
    return judge_socket(allowed, facts);
  };
  const Policy& policy = rules.policy();
  Ruling ruling = judge_under(policy);
  if (policy.if_enforced) ruling.note_report(judge_under(*policy.if_enforced));
  return ruling;
}

// An accepted socket has its listener's name, so a stream's established ones are left out.
Result<ListedSockets> UnixAccess::list_at(SocketDiag& diag, std::string_view name, int file, int type,
                                          pid_t viewer) {
  const uint32_t states = type == SOCK_DGRAM ? SocketDiag::any_state : 1U << TCP_LISTEN | 1U << TCP_CLOSE;
  auto sockets = TRY(diag.unix_sockets(states));
  if (file < 0) {
    std::erase_if(sockets, [&](const auto& socket) { return socket.name != name; });
    return sockets;
  }
  const auto status = TRY(status_of(file));
  std::erase_if(sockets, [&](const auto& socket) {
    return socket.file_inode != static_cast<uint32_t>(status.st_ino) ||
           (socket.file_device != status.st_dev && socket.file_device != file_system_device(file, viewer));
  });
  return sockets;
}

Result<ListedSockets> UnixAccess::sockets_at(std::string_view name, int file, int type) {
  return list_at(local_.diag(), name, file, type, getpid());
}

Result<ListedSockets> UnixAccess::own_sockets_at(std::string_view name, int file, int type) {
  auto sockets = TRY(sockets_at(name, file, type));
  return local_.are_own(sockets) ? sockets : ListedSockets{};
}

Result<UnixPeer> UnixAccess::find_peer(Result<Fd> file, const SocketAddress& address, int type) {
  UnixPeer peer{TRY(std::move(file)), address};
  if (peer.file) {
    peer.address = SocketAddress::of_unix(fd_link(peer.file.get()));
    peer.status = TRY(status_of(peer.file.get()));
    if (!S_ISSOCK(peer.status.st_mode)) return system_failure("connect", ECONNREFUSED);
  }
  if (!is_control_socket(peer.status))
    peer.own = TRY(own_sockets_at(address.unix_name(), peer.file.get(), type));
  if (!peer.own.empty()) return peer;
  // gVisor refuses that try for a live stream socket too.
  const bool is_gone = (!peer.file || TRY(is_left_over(peer.address))) &&
                       TRY(sockets_at(address.unix_name(), peer.file.get(), type)).empty();
  if (is_gone) return system_failure("connect", ECONNREFUSED);
  return peer;
}

Result<std::optional<UnixPeer>> UnixAccess::admit(const WaitingCallPtr& call, const SocketAddress& address,
                                                  int type) {
  const auto turn_away = [&](int error) {
    call->fail(error);
    return std::nullopt;
  };
  const std::string_view name = address.unix_name();
  if (name.empty()) return turn_away(EINVAL);
  const bool is_path = name.front() != '\0';
  auto found = find_peer(is_path ? resolve_path(call->target(), AT_FDCWD, name, LastLink::follow) : Fd(),
                         address, type);
  const int error = found ? 0 : found.error().code;
  if (!found && error != ENOENT && error != ECONNREFUSED) return Failure(found.error());
  if (!found && is_path) found = find_peer(open_on_host(call->target(), name), address, type);
  if (!found) return turn_away(error);
  UnixPeer peer = std::move(*found);
  if (!peer.own.empty()) return std::optional(std::move(peer));

  const auto place = is_path ? TRY(path_of(peer.file.get())) : "@" + std::string(name.substr(1));
  const Ruling ruling = judge(rules_, place, peer.status);
  if (ruling.by == Basis::fallback && is_optional_service(place)) return turn_away(ENOENT);
  // Programs such as tmux start a server of their own then.
  if (error != 0 && ruling.decision != Decision::allow && is_private_folder(place)) return turn_away(error);
  const auto verdict = hosts_.record("unix:" + place, hosts_.caller_of(call->target()), ruling);
  if (verdict.allowed) return std::optional(std::move(peer));
  call->refuse(verdict.refusal);
  return std::nullopt;
}

}  // namespace execgate
