#include "launcher/decide/control_server.hpp"

#include <sys/epoll.h>
#include <sys/random.h>

#include "launcher/base/host_ids.hpp"
#include "launcher/base/leftovers.hpp"
#include "launcher/decide/control_mark.hpp"
#include "launcher/decide/control_protocol.hpp"
#include "launcher/decide/socket_path.hpp"

namespace execgate {
namespace {

constexpr size_t max_clients = 256;
// A client that is this far behind gets no more decisions, so that it can still catch up on the questions.
constexpr size_t max_unsent_decisions = size_t{1} << 20U;

bool is_left_over(const std::string& path) {
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0 || !S_ISSOCK(status.st_mode)) return false;
  const auto client = ControlClient::connect(path);
  return !client && client.error().code == ECONNREFUSED;
}

// With the groups that the kernel gave the process, so also those of a directory service.
std::optional<Person> person_at(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  // A sandbox's connections are made by its supervisor, so that is the peer to look out for.
  if (host_peer_option(socket, SO_PEERCRED, &peer, &size) != 0 || Lineages::is_in_any_run(peer.pid))
    return std::nullopt;
  size = 0;
  host_peer_option(socket, SO_PEERGROUPS, nullptr, &size);
  Person person{peer.uid, std::vector<gid_t>(size / sizeof(gid_t))};
  if (host_peer_option(socket, SO_PEERGROUPS, person.groups.data(), &size) != 0) person.groups.clear();
  person.groups.push_back(peer.gid);
  return person;
}

}  // namespace

class ControlServer::Client : public Approver, public std::enable_shared_from_this<Client> {
 public:
  Client(ControlServer& server, Fd socket, Person person)
      : server_(server), socket_(std::move(socket)), person_(std::move(person)) {}

  void start() {
    update_watch();
    if (watch_) attachment_ = server_.desk_.attach(*this);
    if (is_closed()) close();  // by the open questions, before there was an attachment to end
  }
  bool is_closed() const { return !watch_; }

  std::optional<Person> person() const override { return person_; }
  void requested(const Question& question) override { send(encode_requested(question)); }
  void resolved(const Question& question, Ending ending, const Answer& answer) override {
    send(encode_resolved(question, ending, answer));
  }
  void decided(std::string_view audit_line) {
    if (wants_decisions_ && unsent_.size() < max_unsent_decisions) send(encode_decision(audit_line));
  }

 private:
  void close() {
    watch_ = {};
    attachment_ = {};
    socket_.reset();
    unsent_ = unread_ = std::string();
  }

  void update_watch() {
    const uint32_t events = (has_finished_writing_ ? 0U : EPOLLIN) | (unsent_.empty() ? 0U : EPOLLOUT);
    if (!socket_ || (watch_ && events == events_)) return;
    events_ = events;
    watch_ = {};
    auto watch = server_.loop_.watch(socket_.get(), events,
                                     [this](uint32_t ready) { shared_from_this()->serve(ready); });
    if (!watch) return close();
    watch_ = std::move(*watch);
  }

  void send(std::string_view line) {
    unsent_ += line;
    // A client that has hung up may still have an answer waiting to be read.
    const ssize_t count = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    unsent_.erase(0, count >= 0 ? count : errno == EAGAIN ? 0 : unsent_.size());
    if (unsent_.size() > max_control_line) return close();
    update_watch();
  }

  void serve(uint32_t ready) {
    if ((ready & EPOLLOUT) != 0) send("");
    if ((ready & EPOLLIN) != 0) return receive();
    if ((ready & (EPOLLHUP | EPOLLERR)) != 0) close();
  }

  void receive() {
    std::array<char, 16384> buffer;
    const ssize_t count = ::read(socket_.get(), buffer.data(), buffer.size());
    if (count < 0 && errno == EAGAIN) return;
    has_finished_writing_ = count <= 0;
    const std::string_view received = has_finished_writing_ ? "\n" : std::string_view(buffer.data(), count);
    unread_ += received;
    if (unread_.size() > max_control_line) return close();
    if (received.find('\n') != std::string_view::npos) {
      for (const std::string& line : take_lines(unread_)) handle_request(line);
    }
    update_watch();
  }

  void handle_request(std::string_view line) {
    const auto request = decode_request(line);
    if (!request) return send(encode_acknowledged(request.error().message));
    wants_decisions_ |= request->decisions && owns_this_run(person_);
    if (request->reload && owns_this_run(person_)) send(encode_reloaded(server_.reload()));
    const Result<> done =
        request->id ? server_.desk_.answer(*request->id, request->answer, person_) : Result<>();
    if (request->acknowledge || !done) send(encode_acknowledged(done ? "" : done.error().message));
  }

  ControlServer& server_;
  Fd socket_;
  Person person_;
  std::string unread_;
  std::string unsent_;
  bool has_finished_writing_ = false;
  bool wants_decisions_ = false;
  uint32_t events_ = 0;
  Subscription watch_;
  Subscription attachment_;
};

ControlServer::ControlServer(EventLoop& loop, Desk& desk) : loop_(loop), desk_(desk) {}

ControlServer::~ControlServer() {
  for (const std::string& file : files_) ::unlink(file.c_str());
}

Result<std::unique_ptr<ControlServer>> ControlServer::create(EventLoop& loop, Desk& desk,
                                                             const std::string& option,
                                                             const Places& places) {
  std::unique_ptr<ControlServer> server(new ControlServer(loop, desk));
  // Containers that share a home folder may share a pid too.
  uint32_t random = 0;
  TRY(checked(::getrandom(&random, sizeof random, 0), "getrandom"));
  const std::string usual = fmt::format("{}/{}-{:08x}.sock", places.runtime, ::getpid(), random);
  TRY(make_folders(places.runtime));
  Leftovers::add(usual);
  if (auto listening = server->listen_at(option.empty() ? usual : option, server->private_door_);
      !listening) {
    return fail("cannot make the control socket {}", listening.error().message);
  }
  server->files_ = {option.empty() ? usual : option};
  if (!option.empty()) {
    server->files_[0] = TRY(real_path(option));
    TRY(checked(::symlink(server->files_[0].c_str(), usual.c_str()), usual));
    server->files_.push_back(usual);
  }
  // Without it, as inside another run, fewer people can answer.
  std::ignore =
      server->listen_at(fmt::format("{}{}", control_name_prefix, base_name(usual)), server->abstract_door_);
  return server;
}

Result<> ControlServer::listen_at(const std::string& path, Door& door) {
  door.socket = TRY(owned(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket"));
  const int socket = door.socket.get();
  // bind gives the file the socket's mode, so it is never open to others or without its mark.
  TRY(checked(::fchmod(socket, control_socket_mode), "fchmod"));
  auto bound = with_socket_path(::bind, socket, path);
  if (!bound && is_left_over(path) && ::unlink(path.c_str()) == 0)
    bound = with_socket_path(::bind, socket, path);
  TRY(std::move(bound));
  TRY(checked(::listen(socket, SOMAXCONN), "listen"));
  watch_for_clients(door);
  return {};
}

void ControlServer::watch_for_clients(Door& door) {
  auto watch = loop_.watch(door.socket.get(), EPOLLIN, [this, &door](uint32_t) { accept_client(door); });
  door.watch = watch ? std::move(*watch)
                     : loop_.after(std::chrono::seconds(1), [this, &door] { watch_for_clients(door); });
}

void ControlServer::accept_client(Door& door) {
  std::erase_if(clients_, [](const auto& client) { return client->is_closed(); });
  Fd socket(::accept4(door.socket.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!socket && (errno == EMFILE || errno == ENFILE)) {
    door.watch = loop_.after(std::chrono::milliseconds(100), [this, &door] { watch_for_clients(door); });
  }
  auto person = person_at(socket.get());
  if (!person || clients_.size() >= max_clients) return;
  // The run's own user comes by the file: that a process has this uid does not show that it may open it.
  const bool is_own = person->uid == ::geteuid() && person->uid != 0;
  if (is_own ? &door != &private_door_ : person->uid != 0 && !is_in_any_group(*person, approver_groups))
    return;
  clients_.emplace_back(std::make_shared<Client>(*this, std::move(socket), std::move(*person)))->start();
}

void ControlServer::publish_decision(std::string_view audit_line) {
  for (const auto& client : clients_) client->decided(audit_line);
}

}  // namespace execgate
