#include "launcher/gates/socket/private/engine_connector.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "launcher/kernel/path_resolver.hpp"
#include "launcher/kernel/socket_io.hpp"
#include "launcher/setup/engine_plan.hpp"

namespace execgate {

constexpr unsigned long open_bound_file = SIOCPROTOPRIVATE;  // SIOCUNIXFILE, whose header clashes with libc's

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
    views_devices_.insert(mount.device);
    // The second mount there is its cover.
    if (mount.target == engine_data && data_root_.empty())
      std::tie(data_device_, data_root_) = std::tie(mount.device, mount.root);
  }
  return note_hosts_file_systems();
}

// The engine can mount a file at any path, so this goes by where the file lies.
Result<EngineConnector::Place> EngineConnector::place_of(const Fd& file, const Target& viewer) {
  TRY(note_hosts_file_systems());
  const auto mount = mount_of(file.get(), viewer.thread());
  if (mount && mount->device == data_device_ && is_within(mount->root, data_root_)) return Place::data;
  if (!mount || hosts_devices_.contains(mount->device)) return Place::host;
  return views_devices_.contains(mount->device) ? Place::view : Place::engine;
}

Result<> EngineConnector::refuse(const SocketCall& call, const std::string& name, Place place) {
  const Ruling ruling{
      .by = Basis::fallback,
      .reason = place == Place::host
                    ? "A container uses no socket in the host's folders, allowSockets or not. Use a volume."
                    : "In this run a container shares no socket with the sandbox. Use a volume."};
  call.call->refuse(core_.hosts.record("unix:" + name, core_.hosts.caller_of(call.target()), ruling).refusal);
  return {};
}

Result<> EngineConnector::connect(const SocketCall& call, const HeldPtr& socket, SocketAddress address) {
  if (socket->family == AF_NETLINK) return call.succeed();
  const bool kept_apart = call.target().context().kept_apart;
  const auto file = std::make_shared<Fd>();
  if (const std::string name(address.unix_name()); name.starts_with('\0')) {
    if (kept_apart && network_.contains(socket->fd.get()))
      return refuse(call, "@" + name.substr(1), Place::view);
  } else if (!name.empty()) {
    *file = TRY(resolve_path(call.target(), AT_FDCWD, name, LastLink::follow));
    if (!S_ISSOCK(TRY(status_of(file->get())).st_mode)) return system_failure("connect", ECONNREFUSED);
    const Place place = TRY(place_of(*file, call.target()));
    if (place == Place::host || (place == Place::view && kept_apart))
      return refuse(call, TRY(path_of(file->get())), place);
    address = SocketAddress::of_unix(fd_link(file->get()));
  }
  return call.call->is_waiting() ? finish(call, socket, address, file) : Result<>();
}

// For an engine that is kept apart. The sandbox may connect to any socket of the view's network that it can
// name, and it can name the engine's data by its path on the host.
Result<> EngineConnector::listen(const SocketCall& call, const HeldPtr& socket) {
  const int fd = socket->fd.get();
  if (socket->family == AF_UNIX) {
    const std::string name(SocketAddress::of_socket(fd).unix_name());
    if (name.empty()) return call.finish(EINVAL);
    if (name.starts_with('\0')) {
      if (network_.contains(fd)) return refuse(call, "@" + name.substr(1), Place::view);
    } else {
      const Place place = TRY(place_of(TRY(owned(::ioctl(fd, open_bound_file), "listen")), call.target()));
      if (place != Place::engine && (place != Place::data || network_.contains(fd)))
        return refuse(call, name, Place::view);
    }
  }
  const auto acting = TRY(call.target().act_as());
  return call.finish(::listen(fd, call.int_arg(1)) == 0 ? 0 : errno);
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
