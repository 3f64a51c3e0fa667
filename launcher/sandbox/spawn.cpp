#include "launcher/sandbox/spawn.hpp"

#include <linux/close_range.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "launcher/base/descriptor_passing.hpp"
#include "launcher/base/io.hpp"
#include "launcher/kernel/abi.hpp"
#include "launcher/kernel/filter_programs.hpp"
#include "launcher/state/run_options.hpp"

namespace execgate {
namespace {

constexpr const char* filter_step = "cannot load the seccomp filter";

// The step that failed; or else the listener comes with it. The text has the same address in both.
struct ChildMessage {
  const char* failed_step = nullptr;
  int code = 0;
  pid_t sibling = 0;  // in a message of its own, for the private view
};

bool tell_supervisor(int channel, const ChildMessage& message, int listener = -1) noexcept {
  return send_with_descriptors(channel, {reinterpret_cast<const char*>(&message), sizeof message},
                               {&listener, listener < 0 ? 0U : 1U});
}

// A process cannot enter a pid namespace, so the child leaves a sibling there, and ends. That one is the
// supervisor's own child too, which keeps job control as it is in the shared view.
void move_into_namespaces(const Namespaces& namespaces, const char* folder, int channel) noexcept {
  const char* failed = !namespaces.join()     ? "cannot join the private view"
                       : ::chdir(folder) != 0 ? "cannot enter the current folder"
                                              : nullptr;
  const long child = failed != nullptr ? -1 : ::syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
  if (child == 0) return;
  tell_supervisor(channel, child > 0 ? ChildMessage{.sibling = static_cast<pid_t>(child)}
                                     : ChildMessage{failed != nullptr ? failed : "fork", errno});
  ::_exit(0);
}

// A list for execve. The strings lie side by side, so that the exec gate has few pages to read.
class CStrings {
 public:
  explicit CStrings(const Words& words) : text_(join(words, {"\0", 1})) {
    char* next = text_.data();
    for (const auto& word : words) pointers_.push_back(std::exchange(next, next + word.size() + 1));
    pointers_.push_back(nullptr);
  }
  char** data() { return pointers_.data(); }

 private:
  std::string text_;
  std::vector<char*> pointers_;
};

const char* enter_sandbox(const SpawnPlan& plan, int& listener) noexcept {
  if (const char* failed = plan.confine()) return failed;
  // Without no_new_privs, loading the filter takes CAP_SYS_ADMIN, so then they go after it.
  // An engine's capabilities are those of a user namespace of its own.
  const bool is_engine = plan.filter && plan.filter->engine;
  if (!is_engine && !plan.privileges.setuid_works() &&
      !plan.privileges.drop_in_child(plan.namespaces != nullptr))
    return "cannot drop capabilities";
  if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::prctl(PR_SET_DUMPABLE, 1) != 0) return "prctl";
  if (::syscall(SYS_close_range, 3, INT32_MAX, CLOSE_RANGE_CLOEXEC) != 0 && errno != ENOSYS)
    return "close_range";
  if (!plan.filter) return nullptr;
  const auto program = filter_program(*plan.filter);
  const sock_fprog filter{static_cast<uint16_t>(program.size()), const_cast<sock_filter*>(program.data())};
  const auto load = [&](unsigned long more_flags) {
    return static_cast<int>(
        ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                  SECCOMP_FILTER_FLAG_NEW_LISTENER | seccomp_wait_killable_recv | more_flags, &filter));
  };
  listener = load(seccomp_restart_before_recv);
  if (listener < 0 && errno == EINVAL) listener = load(0);
  return listener < 0 ? filter_step : nullptr;
}

[[noreturn]] void child_failed(std::string_view what, const char* cause, int status) noexcept {
  const auto part = [](std::string_view text) { return iovec{const_cast<char*>(text.data()), text.size()}; };
  const iovec parts[] = {part("execgate: "), part(what), part(": "), part(cause), part("\n")};
  std::ignore = ::writev(STDERR_FILENO, parts, std::size(parts));
  ::_exit(status);
}

[[noreturn]] void run_child(const SpawnPlan& plan, int channel, char** argv, char** envp,
                            std::string_view name) noexcept {
  int listener = -1;
  const char* failed = enter_sandbox(plan, listener);
  if (!tell_supervisor(channel, {failed, errno}, listener) || failed != nullptr) ::_exit(exit_own_failure);
  ::close(listener);

  if (plan.privileges.setuid_works() && !plan.privileges.drop_in_child(plan.namespaces != nullptr)) {
    child_failed("cannot drop capabilities", strerrordesc_np(errno), exit_own_failure);
  }
  ::setrlimit(RLIMIT_NOFILE, &plan.inherited.open_files);
  ::sigprocmask(SIG_SETMASK, &plan.inherited.signal_mask, nullptr);
  environ = const_cast<char**>(envp);  // the search takes its PATH from here
  plan.execute(argv[0], argv, envp);
  if (errno == EPERM) ::_exit(exit_denied);  // the refusal line has said why
  if (errno == ENOENT || errno == ENOTDIR) child_failed(name, "command not found", exit_not_found);
  child_failed(name, strerrordesc_np(errno), exit_denied);
}

Failure explain(const char* step, int code) {
  if (step != filter_step) return system_failure(step, code);
  if (code == EBUSY) {
    return fail(
        "{}: this process already has a seccomp listener, and Linux allows only one. That is so inside "
        "another execgate, and on WSL2 with networkingMode=mirrored (set it to nat in .wslconfig). {}",
        step, preload_remedy);
  }
  return fail(
      "{}: {}. execgate needs Linux 5.19 or later with seccomp user notification, which gVisor lacks. {}",
      step, std::strerror(code), preload_remedy);
}

}  // namespace

Result<InheritedState> InheritedState::take_over() {
  // Or a file opened later would take a closed one's place, and be handed to the sandbox.
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) TRY(checked(::open("/dev/null", O_RDWR), "/dev/null"));
  }
  // With another pid namespace's /proc, it would judge a call by some other process's files.
  if (read_link("/proc/self").value_or("") != std::to_string(::getpid())) {
    return fail("/proc is missing, or belongs to another pid namespace: mount this one's own");
  }
  InheritedState state{};
  sigset_t all;
  ::sigfillset(&all);
  TRY(checked(::sigprocmask(SIG_BLOCK, &all, &state.signal_mask), "sigprocmask"));
  ::signal(SIGCHLD, SIG_DFL);
  TRY(checked(::getrlimit(RLIMIT_NOFILE, &state.open_files), "getrlimit"));
  const rlimit most{state.open_files.rlim_max, state.open_files.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &most);
  TRY(checked(::prctl(PR_SET_DUMPABLE, 0), "prctl"));
  // gVisor lacks this. Only the preload back end starts there, and it finds the orphans by itself.
  if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 && errno != EINVAL) return system_failure("prctl");
  return state;
}

Result<Spawned> spawn(const SpawnPlan& plan) {
  CStrings argv(plan.command);
  CStrings envp(plan.environment.entries());
  const std::string name = printable(plan.command.at(0));
  int ends[2];
  TRY(checked(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), "socketpair"));
  const Fd ours(ends[0]);
  Fd theirs(ends[1]);

  const std::string folder =
      plan.namespaces != nullptr && plan.folder.empty() ? TRY(real_path(".")) : plan.folder;
  pid_t child = ::fork();
  TRY(checked(child, "fork"));
  if (child == 0) {
    if (plan.namespaces != nullptr) move_into_namespaces(*plan.namespaces, folder.c_str(), theirs.get());
    run_child(plan, theirs.get(), argv.data(), envp.data(), name);
  }
  theirs.reset();

  // The sibling's id and its own message may come in either order.
  Fd listener;
  ChildMessage failure;
  for (int awaited = plan.namespaces != nullptr ? 2 : 1; awaited > 0 && failure.failed_step == nullptr;
       --awaited) {
    auto received = receive_with_descriptors(ours.get(), sizeof(ChildMessage)).value_or(PassedMessage{});
    ChildMessage message{"the sandbox's first process ended before it was set up", ECHILD};
    received.bytes.copy(reinterpret_cast<char*>(&message), sizeof message);
    if (message.failed_step != nullptr) failure = message;
    if (message.sibling != 0) ::waitpid(std::exchange(child, message.sibling), nullptr, 0);
    if (!received.descriptors.empty()) listener = std::move(received.descriptors[0]);
  }
  if (failure.failed_step == nullptr) return Spawned{child, std::move(listener)};
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
  return explain(failure.failed_step, failure.code);
}

}  // namespace execgate
