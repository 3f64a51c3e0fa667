#include "launcher/box/engine/docker_engine.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>

#include "launcher/base/descriptor_passing.hpp"
#include "launcher/base/temporary_folder.hpp"
#include "launcher/box/engine/engine_cell.hpp"
#include "launcher/box/subordinate_ids.hpp"
#include "launcher/kernel/socket_io.hpp"
#include "launcher/setup/box_plan.hpp"

namespace execgate {
namespace {

constexpr std::pair<const char*, const char*> engine_programs[] = {{"dockerd", "docker.io"},
                                                                   {"rootlesskit", "rootlesskit"},
                                                                   {"slirp4netns", "slirp4netns"},
                                                                   {"newuidmap", "uidmap"},
                                                                   {"ip", "iproute2"},
                                                                   {"iptables", "iptables"}};
constexpr std::string_view engine_search_path =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// It runs as the cell's first process, with the socket as stdin. Its arguments are the spare uids and gids,
// and a folder to take for /usr. A box's setuid programs would make another user of its root. Nothing that
// confines the engine is left to it.
constexpr const char* engine_script = R"sh(set -e
mkdir -p /run/engine/bin
without_setuid() {
  for name; do cat "$(command -v "$name")" > "/run/engine/bin/$name" && chmod 755 "/run/engine/bin/$name"; done
}
if [ -n "$3" ]; then
  without_setuid mount
  /run/engine/bin/mount --rbind "$3/etc/alternatives" /etc/alternatives
  /run/engine/bin/mount --rbind "$3/usr" /usr
  hash -r
fi
without_setuid mount newuidmap newgidmap
PATH="/run/engine/bin:$PATH"
export XDG_RUNTIME_DIR="/run/engine/run" USER=root
for folder in "$XDG_RUNTIME_DIR" /run/containerd /run/docker; do
  mkdir -p "$folder" && mount -t tmpfs -o mode=700 tmpfs "$folder"
done
mount --bind /run/engine/data/docker.sock /run/docker.sock
mkdir "$XDG_RUNTIME_DIR/config"
cp -R "${XDG_CONFIG_HOME:-$HOME/.config}/docker" "$XDG_RUNTIME_DIR/config" 2> /dev/null || :
export XDG_CONFIG_HOME="$XDG_RUNTIME_DIR/config"
for kind in uid gid; do
  printf %s "$1" > "$XDG_RUNTIME_DIR/sub$kind" && shift
  mount --bind "$XDG_RUNTIME_DIR/sub$kind" "/etc/sub$kind"
done
echo 'LISTEN_PID=$$ LISTEN_FDS=1 exec dockerd --rootless -H fd:// --data-root /run/engine/data/docker \
  --default-cgroupns-mode host --log-level error 3<&0 < /dev/null' > "$XDG_RUNTIME_DIR/start"
rootlesskit --state-dir "$XDG_RUNTIME_DIR/kit" --net slirp4netns --mtu 65520 --disable-host-loopback \
  --port-driver builtin --copy-up /etc --propagation rslave \
  unshare --pid --fork --mount-proc --propagation unchanged sh -c 'sh "$XDG_RUNTIME_DIR/start"; exit'
exit)sh";

Words missing_packages(const View& view, const std::string& prefix, std::string_view search_path) {
  Words packages;
  for (const auto& [name, package] : engine_programs) {
    const auto has_it = [&, program = name](std::string_view folder) {
      return folder.starts_with('/') && view.status(prefix + path_in(folder, program), O_NOFOLLOW);
    };
    if (std::ranges::none_of(split(search_path, ':'), has_it))
      packages.push_back(fmt::format("{} (for {})", package, name));
  }
  return packages;
}

std::string search_path_of(const Environment& environment) {
  return fmt::format("{}:{}", engine_search_path, environment.get("PATH").value_or("/bin"));
}

// Empty where the view has an engine of its own. A box without one borrows the host's.
Result<std::string> borrowed_system(const View& view, const Environment& environment) {
  Words missing = missing_packages(view, "", search_path_of(environment));
  if (missing.empty()) return "";
  if (std::string host(hosts_programs); view.status(host + "/usr/bin")) {
    missing = missing_packages(view, host, engine_search_path);
    if (missing.empty()) return host;
  }
  return fail("--docker needs more packages: install {}", join(missing, ", "));
}

// Under the name of `engine_socket`.
Result<> listen_in(const Fd& folder, const Fd& socket) {
  const auto address = SocketAddress::of_unix(path_in(fd_link(folder.get()), base_name(engine_socket)));
  TRY(checked(::bind(socket.get(), address.get(), address.size), engine_socket));
  return checked(::listen(socket.get(), SOMAXCONN), engine_socket);
}

bool lacks_any(const std::vector<Entry>& entries, const std::vector<Entry>& wanted) {
  return std::ranges::any_of(
      wanted, [&](const Entry& entry) { return std::ranges::count(entries, entry.text, &Entry::text) == 0; });
}

}  // namespace

Result<> check_engine_needs() {
  TRY(check_subordinate_ids());
  TRY(borrowed_system(View::own(), own_environment()));
  return check_tun_device();
}

Result<std::unique_ptr<DockerEngine>> DockerEngine::create(const Services& services) {
  const View& view = services.namespaces.view();
  TRY(borrowed_system(view, services.sandbox.environment()));
  for (const std::string& warning : EngineLimits::of(services.sandbox).warnings)
    report("warning: " + warning);
  std::unique_ptr<DockerEngine> engine(new DockerEngine(services));
  const Mount& data =
      *std::ranges::find(services.sandbox.mounts, std::string_view(engine_data), &Mount::target);
  engine->data_ = TRY(open_file(data.source, O_RDONLY | O_DIRECTORY));
  engine->socket_ = TRY(services.namespaces.open_socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK));
  TRY(listen_in(TRY(view.open(std::string(folder_of(engine_socket)), O_PATH)), engine->socket_));
  engine->socket_watch_ = TRY(services.loop.watch(engine->socket_.get(), EPOLLIN,
                                                  [self = engine.get()](uint32_t) { self->take_client(); }));
  services.policy.on_change([self = engine.get()] { self->follow_policy(); });
  return engine;
}

void DockerEngine::take_client() {
  Fd client(::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!client) return;
  if (const auto started = process_ ? Result<>() : start(); !started) {
    ::flock(data_.get(), LOCK_UN);
    report_once("cannot start: " + started.error().message);
  } else if (const auto connected = connect_client(std::move(client)); !connected) {
    report_once("cannot be reached: " + connected.error().message);
  }
}

Result<> DockerEngine::connect_client(Fd client) {
  Fd engine = TRY(services_.namespaces.open_socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK));
  if (const int error = start_connect(engine.get(), SocketAddress::of_unix(fd_link(inner_file_.get()))))
    return system_failure("connect", error);
  return services_.splice(std::move(client), std::move(engine));
}

Result<> DockerEngine::start() {
  const View& view = services_.namespaces.view();
  if (services_.policy->forbids_docker) return fail(R"(the policy says "docker": "deny")");
  if (::flock(data_.get(), LOCK_EX | LOCK_NB) != 0)
    return fail("another run's engine is using its images and volumes");
  // Of the host's network, so that the sandbox cannot take it for one of its own.
  inner_socket_ = TRY(open_socket(AF_UNIX, SOCK_STREAM));
  const std::string name(base_name(engine_socket));
  remove_tree(data_.get(), name);
  TRY(listen_in(data_, inner_socket_));
  inner_file_ = TRY(open_file(name, O_PATH | O_NOFOLLOW, 0, data_.get()));
  const EngineLimits limits = EngineLimits::of(services_.sandbox);
  const EngineCell cell = TRY(EngineCell::plan(services_.sandbox, limits, view));
  Environment environment = services_.sandbox.environment();
  const std::string borrowed = TRY(borrowed_system(view, environment));
  const Words command{"/bin/sh",         "-c",    engine_script, "docker-engine", cell.spare_uids(),
                      cell.spare_gids(), borrowed};
  environment.set("PATH", search_path_of(environment));
  log_ = TRY(owned(::memfd_create("engine", MFD_CLOEXEC), "memfd_create"));
  const auto [ours, theirs] = TRY(open_socket_pair(SOCK_SEQPACKET | SOCK_NONBLOCK));
  const auto enter = [&, channel = theirs.get()]() -> const char* {
    if (::dup2(inner_socket_.get(), STDIN_FILENO) < 0 || ::dup2(log_.get(), STDOUT_FILENO) < 0 ||
        ::dup2(log_.get(), STDERR_FILENO) < 0 || !services_.lineages.tag_child())
      return "cannot mark the process";
    return services_.limits.apply_in_child(true) ? cell.enter(channel) : "cannot apply the limits";
  };
  constexpr FilterVariant filter{.machine = Machine::own, .engine = true};
  services_.listener.before_other_user();
  Spawned spawned = TRY(spawn({command, environment, services_.inherited, filter, Privileges(), enter,
                               ::execvpe, &services_.namespaces, "/"}));
  PassedMessage message = TRY(receive_with_descriptors(ours.get(), 8));
  if (message.descriptors.empty()) return fail("its first process is lost");
  Listener& listener = listeners_.emplace_back(services_.loop, services_.tracer);
  listener.serve_like(services_.listener);
  listener.context() = {.identity = true, .changed_root = true, .view = &view, .in_engine = true};
  // A descriptor of the sandbox's would lead past the cell's mounts.
  listener.context().kept_apart = limits.gives_less() || services_.guards_streams;
  TRY(listener.start(std::move(spawned.notifications), filter));
  process_watch_ =
      TRY(services_.loop.watch(message.descriptors[0].get(), EPOLLIN, [this](uint32_t) { on_end(); }));
  process_ = std::move(message.descriptors[0]);
  policy_at_start_ = *services_.policy;
  return {};
}

void DockerEngine::report_once(const std::string& news) {
  if (std::exchange(last_news_, news) != news) report("the Docker engine " + news);
}

void DockerEngine::on_end() {
  std::array<char, 600> tail{};
  const off_t size = ::lseek(log_.get(), 0, SEEK_END);
  const ssize_t count =
      ::pread(log_.get(), tail.data(), tail.size(), std::max<off_t>(size - std::ssize(tail), 0));
  std::string cause = "has ended, and starts again when it is next used";
  const auto lines = split({tail.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))}, '\n');
  for (const std::string_view line : lines) cause += "\n  " + printable(line);
  // At the end of the run nobody waits for it.
  if (is_ready(inner_socket_.get(), POLLIN)) report_once(cause);
  inner_socket_.reset();
  ::flock(data_.get(), LOCK_UN);
  process_watch_ = {};
  process_.reset();
}

// It keeps the mounts that it started with, so it must end where they show too much.
void DockerEngine::follow_policy() {
  const Policy& now = *services_.policy;
  const Policy& then = policy_at_start_;
  if (!process_ || !(now.forbids_docker || lacks_any(then.hide, now.hide) || lacks_any(now.read, then.read) ||
                     lacks_any(now.write, then.write) || lacks_any(now.allow_sockets, then.allow_sockets)))
    return;
  ::syscall(SYS_pidfd_send_signal, process_.get(), SIGKILL, nullptr, 0);
  report("the Docker engine and its containers were stopped, since the policy now gives them less");
}

void DockerEngine::stop_listening() {
  socket_watch_ = {};
  process_watch_ = {};
  for (Listener& listener : listeners_) listener.stop();
}

}  // namespace execgate
