#include "launcher/decide/control_client.hpp"

#include <ctime>

#include "launcher/decide/control_protocol.hpp"
#include "launcher/decide/socket_path.hpp"
#include "launcher/state/places.hpp"

namespace execgate {
namespace {

Result<> send_request(int socket, const ControlRequest& request) {
  const std::string line = encode_request(request);
  return checked(::send(socket, line.data(), line.size(), MSG_NOSIGNAL), "the run has ended");
}

}  // namespace

Words control_sockets(const std::string& option) {
  if (!option.empty()) return {option};
  Words sockets;
  for (const std::string& folder : ::geteuid() == 0 ? runtime_folders_of_all_users() : runtime_folders()) {
    for (const std::string& name : list_folder(folder).value_or(Words{})) {
      const auto socket =
          name.ends_with(".sock") ? real_path(fmt::format("{}/{}", folder, name)) : fail("not a run's");
      if (socket && std::ranges::count(sockets, *socket) == 0) sockets.push_back(*socket);
    }
  }
  return sockets;
}

Result<ControlClient> ControlClient::connect(const std::string& path) {
  Fd socket = TRY(owned(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  // A suspended run must not hang those who ask every run.
  const timeval timeout{.tv_sec = 5, .tv_usec = 0};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    ::setsockopt(socket.get(), SOL_SOCKET, option, &timeout, sizeof timeout);
  TRY(with_socket_path(::connect, socket.get(), path));
  ucred peer{};
  socklen_t size = sizeof peer;
  TRY(checked(::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size), "getsockopt"));
  if (::geteuid() != 0 && peer.uid != ::geteuid()) return fail("{} belongs to another user", printable(path));
  return ControlClient(std::move(socket));
}

Result<std::vector<ControlEvent>> ControlClient::receive() {
  std::array<char, 65536> buffer;
  const ssize_t count = TEMP_FAILURE_RETRY(::read(socket_.get(), buffer.data(), buffer.size()));
  if (count < 0 && errno == EAGAIN) return system_failure("the run does not respond", ETIMEDOUT);
  if (count <= 0 || unread_.size() > max_control_line) return fail("the run has ended");
  unread_.append(buffer.data(), count);
  std::vector<ControlEvent> events;
  if (std::memchr(buffer.data(), '\n', count) == nullptr) return events;
  for (const std::string& line : take_lines(unread_)) {
    if (auto event = TRY(decode_event(line))) events.push_back(std::move(*event));
  }
  return events;
}

Result<> ControlClient::send_answer(const std::string& id, const Answer& answer) {
  return send_request(fd(), {.id = id, .answer = answer, .acknowledge = true});
}

Result<> ControlClient::request_acknowledgement() {
  return send_request(fd(), {.acknowledge = true});
}

Result<> ControlClient::request_reload() {
  return send_request(fd(), {.acknowledge = true, .reload = true});
}

Result<> ControlClient::request_decisions() {
  return send_request(fd(), {.acknowledge = true, .decisions = true});
}

}  // namespace execgate
