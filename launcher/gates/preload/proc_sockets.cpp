#include "launcher/gates/preload/proc_sockets.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "engine/base/numbers.hpp"
#include "launcher/base/io.hpp"
#include "launcher/gates/socket/sockets/socket_census.hpp"

namespace execgate {
namespace {

constexpr size_t largest_table = size_t{256} << 20U;
constexpr std::chrono::milliseconds time_to_share_a_look(200);
constexpr size_t max_owners_remembered = 4096;

// Written as words of 32 bits in the host's order.
Address address_in(std::string_view hex) {
  constexpr size_t word_digits = 8;
  if (hex.size() != 4 * word_digits) return Address::from_v4(ntohl(number_in(hex, 16)));
  Address address;
  for (size_t index = 0; index < 4; ++index) {
    const auto word = static_cast<uint32_t>(number_in(hex.substr(index * word_digits, word_digits), 16));
    std::memcpy(&address.bytes.at(index * sizeof word), &word, sizeof word);
  }
  return address;
}

// The table has each name as it was given to bind(), so a relative one can only be compared as text.
bool is_bound_at(std::string_view bound, const std::string& place, const FileId& file) {
  struct stat status{};
  if (bound.starts_with("./")) bound.remove_prefix(2);
  if (!bound.starts_with('/')) return place.ends_with(fmt::format("/{}", bound));
  return base_name(bound) == base_name(place) && ::stat(std::string(bound).c_str(), &status) == 0 &&
         FileId::of(status) == file;
}

}  // namespace

Result<ListedSockets> sockets_on_port(std::string_view table, uint16_t port) {
  constexpr size_t local_column = 1;
  constexpr size_t state_column = 3;
  constexpr size_t inode_column = 9;
  const auto text = read_file(fmt::format("/proc/net/{}", table), largest_table);
  if (!text && text.error().code == ENOENT && table.ends_with('6')) return ListedSockets{};
  if (!text) return fail("cannot list this host's sockets: {}", text.error().message);
  const std::string ending = fmt::format(":{:04X}", port);
  ListedSockets sockets;
  for (const auto line : split(*text, '\n')) {
    if (line.find(ending) == std::string_view::npos) continue;
    const auto columns = split(line, ' ');
    if (columns.size() <= inode_column || !columns[local_column].ends_with(ending)) continue;
    const auto local = columns[local_column];
    const ino_t inode = number_in(columns[inode_column]);
    sockets.push_back({.inode = inode,
                       .cookie = inode,
                       .state = static_cast<int>(number_in(columns[state_column], 16)),
                       .address = address_in(local.substr(0, local.size() - ending.size()))});
  }
  return sockets;
}

Result<ListedSockets> ProcLocalHost::tcp_listeners(int family, uint16_t port) {
  if (has_diag_) {
    if (auto listed = diag().tcp_sockets(family, 1U << TCP_LISTEN, port)) return listed;
    has_diag_ = false;
  }
  // Linux takes milliseconds over these tables, so a burst of connections to one's own server shares a look.
  const auto now = EventLoop::Clock::now();
  if (now > recent_.expires || recent_.port != port) {
    recent_ = {};
    ListedSockets all;
    for (const bool v6 : {false, true}) {
      auto& sockets = recent_.listeners.at(v6 ? 1 : 0) = TRY(sockets_on_port(v6 ? "tcp6" : "tcp", port));
      std::erase_if(sockets, [](const ListedSocket& socket) { return socket.state != TCP_LISTEN; });
      all.insert(all.end(), sockets.begin(), sockets.end());
    }
    recent_.port = port;
    if (are_own(all)) recent_.expires = EventLoop::Clock::now() + time_to_share_a_look;
  }
  return recent_.listeners.at(family == AF_INET6 ? 1 : 0);
}

bool ProcLocalHost::is_own_udp_port(const Endpoint& endpoint) {
  if (!has_address(endpoint.address)) return false;
  auto sockets = sockets_on_port("udp", endpoint.port);
  const auto more = sockets_on_port("udp6", endpoint.port);
  if (!sockets || !more) return false;
  sockets->insert(sockets->end(), more->begin(), more->end());
  return are_own(*sockets);
}

bool ProcLocalHost::are_own(const ListedSockets& sockets) const {
  if (is_own_.size() >= max_owners_remembered) is_own_.clear();
  std::set<ino_t> unseen;
  for (const auto& socket : sockets) {
    if (is_own_.try_emplace(socket.inode, true).second) unseen.insert(socket.inode);
  }
  for (const pid_t process : unseen.empty() ? std::vector<pid_t>() : all_processes()) {
    if (lineages_.is_inside(process)) cross_off_open_sockets(Target(process, {.identity = true}), unseen);
  }
  for (const ino_t inode : unseen) is_own_[inode] = false;
  return !sockets.empty() &&
         std::ranges::all_of(sockets, [this](const auto& one) { return is_own_.at(one.inode); });
}

Result<ListedSockets> ProcUnixAccess::sockets_at(std::string_view name, int file, int type) {
  constexpr size_t flags_column = 3;
  constexpr size_t inode_column = 6;
  constexpr uint64_t accepts_connections = 1U << 16U;
  const auto text = read_file("/proc/net/unix", largest_table);
  if (!text) return fail("cannot list this host's sockets: {}", text.error().message);
  std::string place = file < 0 ? std::string(name) : TRY(path_of(file));
  std::ranges::replace(place, '\0', '@');
  const FileId id = file < 0 ? FileId{} : FileId::of(TRY(status_of(file)));

  ListedSockets sockets;
  for (const auto line : split(*text, '\n')) {
    const auto columns = split(line, ' ');
    if (columns.size() <= inode_column + 1) continue;
    if (type != SOCK_DGRAM && (number_in(columns[flags_column], 16) & accepts_connections) == 0) continue;
    const std::string_view bound(columns[inode_column + 1].begin(), line.end());
    const ino_t inode = number_in(columns[inode_column]);
    if (file < 0 ? bound == place : is_bound_at(bound, place, id)) sockets.push_back({inode, inode});
  }
  return sockets;
}

}  // namespace execgate
