#include "launcher/sandbox/host_trials.hpp"

#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "launcher/base/io.hpp"
#include "launcher/base/temporary_folder.hpp"
#include "launcher/kernel/abi.hpp"
#include "launcher/kernel/lineage.hpp"
#include "launcher/sandbox/confinement.hpp"
#include "launcher/sandbox/spawn.hpp"
#include "launcher/state/places.hpp"

namespace execgate {
namespace {

void end_child(pid_t child) {
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, __WALL);
}

}  // namespace

Result<std::string> try_seccomp_listener() {
  const Privileges privileges;
  const Spawned child = TRY(spawn({{"/"}, {}, {}, FilterVariant{}, privileges, [&]() -> const char* {
                                     return privileges.prepare_child() ? nullptr : "cannot set no_new_privs";
                                   }}));
  pollfd listener{child.notifications.get(), POLLIN, 0};
  const bool notified = ::poll(&listener, 1, 5000) == 1 && (listener.revents & POLLIN) != 0;
  const bool quick = ::ioctl(listener.fd, seccomp_ioctl_notif_set_flags, seccomp_sync_wake_up) == 0;
  end_child(child.process);
  if (!notified) return fail("the filter loads, but an exec is not reported");
  return std::string("execs and connections can be held and judged") +
         (quick ? "" : " (Linux 6.6 or later is faster)");
}

Result<std::string> try_tracing() {
  const pid_t child = ::fork();
  TRY(checked(child, "fork"));
  if (child == 0) ::_exit(::pause());
  const bool works = Target(child).read<pid_t>(reinterpret_cast<uint64_t>(&child)) &&
                     ::ptrace(PTRACE_SEIZE, child, 0, 0) == 0;
  const int cause = errno;
  end_child(child);
  if (works) return "a new program can be compared with what was judged";
  return fail(
      "cannot read and trace a child: {}. Set kernel.yama.ptrace_scope to 0 or 1, or give execgate "
      "CAP_SYS_PTRACE, "
      "and let the container's seccomp profile allow ptrace and process_vm_readv",
      std::strerror(cause));
}

Result<std::string> try_file_confinement() {
  const int abi = TRY(Landlock::find_abi());
  const TemporaryFolder closed = TRY(TemporaryFolder::create(own_environment(), "/"));
  const PathRules rules{{closed.path() + "/workspace"}, {Decision::allow}, {}, {}};
  TRY(make_folders(rules.workspace[0]));
  const Confinement confinement =
      TRY(Confinement::create(TRY(Landlock::for_files(abi, rules, Brokering::none, {}, View())), rules,
                              Brokering::none, closed.path()));
  const pid_t child = ::fork();
  if (child == 0)
    ::_exit(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && confinement.enter() == nullptr ? 0 : 1);
  int status = -1;
  if (child < 0 || ::waitpid(child, &status, 0) < 0 || status != 0) {
    return fail(
        "Landlock is present, but failed a real try. To go on with files unconfined, pass --no-filesystem");
  }
  return fmt::format("Landlock ABI {}{}", abi,
                     abi < Landlock::abi_with_scopes ? ", with seccomp for what it lacks" : "");
}

Result<std::string> try_lineage_tags() {
  TRY(Lineages::check_limit());
  return "grants follow forks and orphans";
}

}  // namespace execgate
