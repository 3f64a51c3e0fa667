#include "launcher/decide/control_client.hpp"

#include <ctime>

#include "launcher/decide/control_protocol.hpp"
#include "launcher/decide/desk.hpp"
#include "launcher/decide/socket_path.hpp"
#include "launcher/state/accounts.hpp"
#include "launcher/state/policy_sources.hpp"

namespace execgate {
namespace {

Result<> send_request(int socket, const ControlRequest& request) {
  const std::string line = encode_request(request);
  return checked(::send(socket, line.data(), line.size(), MSG_NOSIGNAL), "the run has ended");
}

bool answers_for_others() {
  if (::geteuid() == 0) return true;
  Person self{::geteuid(), std::vector<gid_t>(std::max(::getgroups(0, nullptr), 0))};
  self.groups.resize(std::max(::getgroups(static_cast<int>(self.groups.size()), self.groups.data()), 0));
  self.groups.push_back(::getegid());
  return std::ranges::any_of(
      read_organisation_layer().value_or(std::vector<PolicyFile>()),
      [&](const PolicyFile& file) { return is_in_any_group(self, file.rules.approver_groups); });
}

// A run's abstract name ends as its file in the runtime folder does.
Words own_sockets(Words& names) {
  Words sockets;
  for (const std::string& folder : ::geteuid() == 0 ? runtime_folders_of_all_users() : runtime_folders()) {
    for (const std::string& name : list_folder(folder).value_or(Words{})) {
      const auto socket =
          name.ends_with(".sock") ? real_path(fmt::format("{}/{}", folder, name)) : fail("not a run's");
      if (!socket) continue;
      names.push_back(std::string(control_name_prefix) + name);
      if (std::ranges::count(sockets, *socket) == 0) sockets.push_back(*socket);
    }
  }
  return sockets;
}

}  // namespace

Words control_sockets(const std::string& option) {
  Words names;
  return option.empty() ? own_sockets(names) : Words{option};
}

Words answerable_sockets(const std::string& option) {
  if (!option.empty()) return {option};
  Words known;
  Words sockets = own_sockets(known);
  if (!answers_for_others()) return sockets;
  const std::string table = read_file("/proc/net/unix", size_t{1} << 28U).value_or("");
  for (const std::string_view line : split(table, '\n')) {
    const std::string name(line.substr(line.rfind(' ') + 1));
    if (!name.starts_with(control_name_prefix) || std::ranges::count(known, name) > 0) continue;
    known.push_back(name);
    sockets.push_back(name);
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
  if (peer.uid == ::geteuid()) return ControlClient(std::move(socket), "");
  if (::geteuid() != 0 && !path.starts_with(control_name_prefix))
    return fail("{} belongs to another user", printable(path));
  return ControlClient(std::move(socket), user_name(peer.uid));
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
    auto event = TRY(decode_event(line));
    if (!event) continue;
    if (auto* raised = std::get_if<QuestionRaised>(&*event)) raised->question.user = user_;
    events.push_back(std::move(*event));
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
