#include "launcher/sandbox/namespaces.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "launcher/base/descriptor_passing.hpp"
#include "launcher/kernel/socket_io.hpp"
#include "launcher/sandbox/mounter.hpp"

namespace execgate {
namespace {

// The init makes the other two.
constexpr int first_namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID;

// Root's sandbox may change its user, as apt does, so every id that root has stays itself. Anyone else has
// one.
Result<std::string> id_map(const std::string& name, unsigned own, bool all_ids) {
  if (!all_ids) return fmt::format("{0} {0} 1", own);
  std::string map;
  const std::string ours = TRY(read_file("/proc/self/" + name, 1U << 16U));
  for (const std::string_view line : split(ours, '\n')) {
    const auto numbers = split(line, ' ');
    map += fmt::format("{0} {0} {1}\n", numbers.at(0), numbers.at(2));
  }
  return map;
}

Result<> tell(const Fd& channel, const InitRequest& request, std::string_view text = "") {
  const auto message = std::string(reinterpret_cast<const char*>(&request), sizeof request).append(text);
  if (message.size() > max_init_message) return system_failure("a step of the private view", EMSGSIZE);
  return send_with_descriptors(channel.get(), message) ? Result<>() : system_failure("the sandbox's init");
}

Result<std::vector<Fd>> answer_on(const Fd& channel) {
  constexpr size_t max_answer = 3 * PATH_MAX;
  auto [bytes, descriptors] = TRY(receive_with_descriptors(channel.get(), max_answer));
  InitAnswerCode code = 0;
  if (bytes.copy(reinterpret_cast<char*>(&code), sizeof code) < sizeof code)
    return fail("the sandbox's init has ended");
  if (bytes.size() > sizeof code) return Failure(Error{bytes.substr(sizeof code), code});
  return std::move(descriptors);
}

Result<std::vector<Fd>> ask(const Fd& channel, const InitRequest& request) {
  TRY(tell(channel, request));
  return answer_on(channel);
}

}  // namespace

Result<std::unique_ptr<Namespaces>> Namespaces::create(bool all_ids) {
  // The init would find that out too late for the run to take the shared view.
  if (read_file("/proc/sys/user/max_net_namespaces", 64) == "0\n")
    return fail("cannot make a network namespace");
  std::unique_ptr<Namespaces> made(new Namespaces);
  auto [steps, their_steps] = TRY(open_socket_pair(SOCK_SEQPACKET));
  auto [sockets, their_sockets] = TRY(open_socket_pair(SOCK_SEQPACKET));
  // The supervisor can map the ids of, and join, only a dumpable process. The sandbox cannot trace it even
  // so: it lacks its capabilities, and Landlock forbids it.
  const int dumpable = ::prctl(PR_GET_DUMPABLE);
  ::prctl(PR_SET_DUMPABLE, 1);
  int handle = -1;
  const long init = ::syscall(SYS_clone, first_namespaces | CLONE_PIDFD | SIGCHLD, 0, &handle, 0, 0);
  if (init == 0) run_init(their_steps.get(), their_sockets.get());
  const int cause = errno;
  ::prctl(PR_SET_DUMPABLE, dumpable == 1 ? 1 : 0);
  if (init < 0) return system_failure("cannot make namespaces", cause);
  their_steps.reset();
  made->init_ = static_cast<pid_t>(init);
  made->init_handle_.reset(handle);
  made->steps_ = std::move(steps);
  made->sockets_ = std::move(sockets);
  const Result<> mapped = made->map_ids(all_ids);
  const auto begun = mapped ? ask(made->steps_, {InitRequest::Kind::begin}) : Failure(mapped.error());
  if (begun) return made;
  made.reset();
  ::waitpid(static_cast<pid_t>(init), nullptr, 0);
  return Failure(begun.error());
}

Result<> Namespaces::map_ids(bool all_ids) const {
  const auto write = [&](std::string_view name, std::string_view text) -> Result<> {
    const Fd file(::open(fmt::format("/proc/{}/{}", init_, name).c_str(), O_WRONLY | O_CLOEXEC));
    return checked(file ? ::write(file.get(), text.data(), text.size()) : -1, "cannot map the user's ids");
  };
  if (!all_ids) TRY(write("setgroups", "deny"));
  TRY(write("uid_map", TRY(id_map("uid_map", ::geteuid(), all_ids))));
  return write("gid_map", TRY(id_map("gid_map", ::getegid(), all_ids)));
}

Result<> Namespaces::start_mounting(std::span<const Mount> mounts) const {
  for (const Mount& mount : mounts) {
    TRY(tell(steps_,
             {InitRequest::Kind::mount, mount.kind, mount.writable, mount.makes_target,
              static_cast<uint32_t>(mount.target.size())},
             mount.target + mount.source));
  }
  return tell(steps_, {InitRequest::Kind::enter});
}

Result<> Namespaces::finish_mounting() {
  if (view_.is_private()) return {};
  auto root = answer_on(steps_);
  if (!root)
    return fail("cannot make the private view: {} (--view shared does without it)", root.error().message);
  view_ = TRY(View::of_namespaces(std::move(root->at(0)), init_));
  return {};
}

// The init no longer sees the host's files, so a child of the supervisor does it.
Result<> Namespaces::mount_more(std::span<const Mount> mounts) const {
  const auto add_all = [&]() -> Result<> {
    Mounter mounter = TRY(Mounter::resume(init_handle_, view_.root()));
    Result<> added;
    for (const Mount& mount : mounts) {
      if (added) added = mounter.add(mount);
    }
    TRY(mounter.seal());
    return added;
  };
  const pid_t child = ::fork();
  TRY(checked(child, "fork"));
  if (child == 0) {
    const Result<> added = add_all();
    ::_exit(added ? 0 : added.error().code != 0 ? added.error().code : EINVAL);
  }
  int status = 0;
  TRY(checked(::waitpid(child, &status, 0), "waitpid"));
  return status == 0 ? Result<>()
                     : system_failure("cannot mount it", WIFEXITED(status) ? WEXITSTATUS(status) : EINTR);
}

Result<Fd> Namespaces::open_socket(int family, int type, int protocol) {
  // Each connection takes some, so a run that has needed one gets more at a time.
  constexpr uint32_t batch = 16;
  const auto [entry, is_first] = spare_sockets_.try_emplace({family, type, protocol});
  std::vector<Fd>& spares = entry->second;
  if (spares.empty()) {
    spares = TRY(ask(sockets_, {.kind = InitRequest::Kind::open_sockets,
                                .family = family,
                                .type = type,
                                .protocol = protocol,
                                .count = is_first ? 1 : batch}));
  }
  Fd socket = std::move(spares.at(spares.size() - 1));
  spares.pop_back();
  return socket;
}

bool Namespaces::join() const noexcept {
  return ::setns(init_handle_.get(), first_namespaces | CLONE_NEWIPC | CLONE_NEWNET) == 0;
}

int Namespaces::kill_processes() {
  ::syscall(SYS_pidfd_send_signal, init_handle_.get(), SIGKILL, nullptr, 0);
  return init_handle_.get();
}

int Namespaces::end_processes() {
  // This fails only where the init is gone, and all else with it.
  std::ignore = tell(steps_, {InitRequest::Kind::end_processes});
  return steps_.get();
}

}  // namespace execgate
