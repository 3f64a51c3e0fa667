#include "launcher/gates/socket/private/private_unix_access.hpp"

#include <linux/openat2.h>
#include <sys/epoll.h>

#include "launcher/kernel/interrupt_timer.hpp"
#include "launcher/kernel/socket_io.hpp"
#include "launcher/sandbox/landlock.hpp"

namespace execgate {
namespace {

SocketAddress abstract_address(const std::string& name) {
  return SocketAddress::of_unix('\0' + name.substr(1));
}

}  // namespace

Result<ListedSockets> PrivateUnixAccess::own_sockets_at(std::string_view name, int file, int type) {
  auto sockets = TRY(list_at(network_.diag(), name, file, type, network_.init()));
  // Each type has abstract names of its own.
  if (file < 0) std::erase_if(sockets, [type](const ListedSocket& socket) { return socket.type != type; });
  return sockets;
}

Result<Fd> PrivateUnixAccess::open_on_host(const Target& target, std::string_view path) {
  const std::string whole =
      path.starts_with('/') ? std::string(path) : path_in(TRY(target.read_entry_link("cwd")), path);
  Fd file = open_resolving(AT_FDCWD, whole, O_PATH, RESOLVE_NO_MAGICLINKS);
  if (!file) return system_failure("socket");
  return file;
}

bool PrivateUnixAccess::is_private_folder(std::string_view place) const {
  return std::ranges::any_of(private_folders_,
                             [&](const std::string& folder) { return is_within(place, folder); });
}

Result<> PrivateUnixAccess::forward_datagrams(EventLoop& loop, const Entry& abstract_name) {
  if (std::ranges::count(forwarders_, abstract_name.text, &Forwarder::name) > 0) return {};
  const auto address = abstract_address(abstract_name.text);
  Fd inside = TRY(network_.open_socket(AF_UNIX, SOCK_DGRAM));
  Fd outside = TRY(open_socket(AF_UNIX, SOCK_DGRAM));
  Forwarder& forwarder =
      forwarders_.emplace_back(Forwarder{abstract_name.text, std::move(inside), std::move(outside)});
  // A program inside may have taken the name.
  if (bind(forwarder.inside.get(), address.get(), address.size) != 0) return {};
  forwarder.watch =
      TRY(loop.watch(forwarder.inside.get(), EPOLLIN, [this, &forwarder](uint32_t) { pass_on(forwarder); }));
  return {};
}

bool PrivateUnixAccess::pass_on(Forwarder& forwarder) {
  const auto datagram = [&] {
    const InterruptTimer timer;  // descriptors that ride along are closed, and may linger
    return receive_datagram(forwarder.inside.get());
  }();
  if (!datagram) return false;
  const Ruling ruling = judge(rules_, forwarder.name, {});
  if (ruling.decision != Decision::allow) return true;
  forwarder.recorded =
      forwarder.recorded || hosts_.record("unix:" + forwarder.name, Caller::unknown(), ruling).allowed;
  const auto address = abstract_address(forwarder.name);
  if (forwarder.recorded)
    sendto(forwarder.outside.get(), datagram->second.data(), datagram->second.size(), MSG_NOSIGNAL,
           address.get(), address.size);
  return true;
}

PrivateUnixAccess::~PrivateUnixAccess() {
  for (Forwarder& forwarder : forwarders_) {
    shutdown(forwarder.inside.get(), SHUT_RD);  // nothing more can arrive
    while (pass_on(forwarder)) {
    }
  }
}

Result<Words> refused_datagram_sockets(const Policy& policy, const PathRules& files) {
  return Landlock::governs_socket_paths() ? Words{} : all_refused_datagram_sockets(policy, files);
}

// The kernel has each name as it was given to bind(), so a relative one is looked for in the workspace.
Result<Words> all_refused_datagram_sockets(const Policy& policy, const PathRules& files) {
  const UnixAccess::Rules rules{
      [&]() -> const Policy& { return policy; },
      [&](const std::string& path) { return files.judge_write(path).decision != Decision::deny; }};
  Words paths;
  for (const ListedSocket& socket : TRY(SocketDiag().unix_sockets(SocketDiag::any_state))) {
    if (socket.type != SOCK_DGRAM || socket.file_inode == 0) continue;
    const auto place =
        real_path(path_in(files.workspace.at(0), socket.name.substr(0, socket.name.find('\0'))));
    struct stat status{};
    if (!place || !files.may_read(*place) || stat(place->c_str(), &status) != 0 ||
        !S_ISSOCK(status.st_mode) || static_cast<uint32_t>(status.st_ino) != socket.file_inode)
      continue;
    if (UnixAccess::judge(rules, *place, status).decision != Decision::allow) paths.push_back(*place);
  }
  return paths;
}

}  // namespace execgate
