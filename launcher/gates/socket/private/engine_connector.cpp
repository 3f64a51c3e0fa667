#include "launcher/gates/socket/private/engine_connector.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "launcher/kernel/path_resolver.hpp"
#include "launcher/kernel/socket_io.hpp"
#include "launcher/setup/engine_plan.hpp"

namespace execgate {

// The kernel gives a socket's namespace only to one who has capabilities over it.
bool EngineConnector::serves(const SocketCall& call, int socket) {
  return call.target().context().in_engine && Fd(::ioctl(socket, SIOCGSKNS));
}

// The view keeps one that the host has unmounted, so none is ever forgotten.
Result<> EngineConnector::note_hosts_file_systems() {
  for (MountEntry& mount : TRY(mounts_of(::getpid()))) hosts_devices_.insert(std::move(mount.device));
  return {};
}

Result<> EngineConnector::learn_file_systems() {
  for (const MountEntry& mount : TRY(mounts_of(network_.init()))) {
    if (mount.target == engine_data) std::tie(data_device_, data_root_) = std::tie(mount.device, mount.root);
  }
  return note_hosts_file_systems();
}

// The engine can mount a file at any path, so this goes by where the file lies.
Result<bool> EngineConnector::was_made_inside(const Fd& file, const Target& viewer) {
  TRY(note_hosts_file_systems());
  const auto mount = mount_of(file.get(), viewer.thread());
  return mount && (!hosts_devices_.contains(mount->device) ||
                   (mount->device == data_device_ && is_within(mount->root, data_root_)));
}

Result<> EngineConnector::connect(const SocketCall& call, const HeldPtr& socket, SocketAddress address) {
  if (socket->family == AF_NETLINK) return call.succeed();
  const auto file = std::make_shared<Fd>();
  if (const std::string_view name = address.unix_name(); !name.empty() && name.front() != '\0') {
    *file = TRY(resolve_path(call.target(), AT_FDCWD, name, LastLink::follow));
    if (!S_ISSOCK(TRY(status_of(file->get())).st_mode)) return system_failure("connect", ECONNREFUSED);
    if (!TRY(was_made_inside(*file, call.target()))) {
      const Ruling ruling{
          .by = Basis::fallback,
          .reason = "A container reaches no socket in the host's folders, allowSockets or not."};
      call.call->refuse(
          core_.hosts
              .record("unix:" + TRY(path_of(file->get())), core_.hosts.caller_of(call.target()), ruling)
              .refusal);
      return {};
    }
    address = SocketAddress::of_unix(fd_link(file->get()));
  }
  return call.call->is_waiting() ? finish(call, socket, address, file) : Result<>();
}

Result<> EngineConnector::finish(const SocketCall& call, const HeldPtr& socket, const SocketAddress& address,
                                 const std::shared_ptr<Fd>& file) {
  const int fd = socket->fd.get();
  const int error = TRY([&]() -> Result<int> {
    const auto acting = TRY(call.target().act_as());
    const int first = start_connect(fd, address);
    // Between containers the answer is there at once.
    return first == EINPROGRESS && is_blocking(fd) ? start_connect(fd, address) : first;
  }());
  if (!is_blocking(fd) || (error != EALREADY && error != EAGAIN)) return call.finish(error);
  return retries_.later(call.call, [=, this](const CallPtr&) { return finish(call, socket, address, file); });
}

}  // namespace execgate
