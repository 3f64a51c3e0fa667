#include "launcher/cli/bridge_option.hpp"

#include <netinet/tcp.h>

#include "engine/hosts/host_rule.hpp"
#include "launcher/gates/preload/proc_sockets.hpp"
#include "launcher/gates/socket/sockets/socket_census.hpp"
#include "launcher/setup/request.hpp"

namespace execgate {
namespace {

bool only_ancestors_listen_at(uint16_t port) {
  std::set<ino_t> listeners;
  for (const char* table : {"tcp", "tcp6"}) {
    const auto sockets = sockets_on_port(table, port);
    if (!sockets) return false;
    for (const ListedSocket& socket : *sockets) {
      if (socket.state == TCP_LISTEN) listeners.insert(socket.inode);
    }
  }
  if (listeners.empty()) return false;
  for (pid_t process = ::getppid(); process > 0 && !listeners.empty();
       process = read_process_status(process).value_or(ProcessStatus{}).parent) {
    cross_off_open_sockets(Target(process), listeners);
  }
  return listeners.empty();
}

}  // namespace

Result<> add_bridge(RunOptions& options, const std::string& value) {
  const auto bridge = Destination::parse(value);
  if (!bridge || bridge->port == 0) return fail("--bridge takes HOST:PORT, not {}", shell_quoted(value));
  const bool is_containers_host =
      bridge->name == "host.docker.internal" && shared_machine() == Machine::container;
  const bool is_callers =
      is_containers_host || (bridge->is_this_host() && only_ancestors_listen_at(bridge->port));
  (is_callers ? options.bridges : options.allow_network).push_back(bridge->text());
  return {};
}

}  // namespace execgate
