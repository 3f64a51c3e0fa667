#include "launcher/gates/process/neighbour_calls.hpp"

#include <sys/ipc.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <set>

namespace execgate {
namespace {

// The process is named in a register, so the call can be left to the kernel.
Result<> set_priority(Call& call, const Lineages& lineages) {
  constexpr int io_priority_of_process = 1;
  const bool has_kind = !call.name().starts_with("sched_");
  if (has_kind && call.int_arg(0) != (call.name() == "setpriority" ? PRIO_PROCESS : io_priority_of_process))
    return fail("a group or a user may have processes outside the sandbox");
  const pid_t other = call.int_arg(has_kind ? 1 : 0);
  other <= 0 || lineages.is_inside(other) ? call.proceed() : call.fail(::getpgid(other) < 0 ? ESRCH : EPERM);
  return {};
}

class IpcObjects {
 public:
  Result<> handle(Call& call) {
    if (call.name() == "ipc") return system_failure("ipc", ENOSYS);
    const std::string_view kind = call.name().substr(0, 3);
    if (call.name().ends_with("get")) return get(call, kind);
    own_.contains({kind, call.int_arg(0)}) ? call.proceed() : call.fail(EACCES);
    return {};
  }

 private:
  // The supervisor makes the call, to learn whether the object is new.
  Result<> get(Call& call, std::string_view kind) {
    const long number = kind == "shm" ? SYS_shmget : kind == "sem" ? SYS_semget : SYS_msgget;
    const size_t flags_at = kind == "msg" ? 1 : 2;
    const auto get_with = [&](uint64_t flags) {
      std::array args{call.arg(0), call.arg(1), call.arg(2)};
      args.at(flags_at) = flags;
      return static_cast<int>(::syscall(number, args[0], args[1], args[2]));
    };
    const uint64_t flags = call.arg(flags_at);
    const ActingAs acting = TRY(call.target().act_as());
    const bool creates = (flags & IPC_CREAT) != 0 || call.int_arg(0) == IPC_PRIVATE;
    int id = get_with(creates ? flags | IPC_EXCL : flags);
    if (id >= 0 && creates) own_.emplace(kind, id);
    if (id < 0 && errno == EEXIST && (flags & IPC_EXCL) == 0) id = get_with(flags & ~uint64_t{IPC_CREAT});
    id >= 0 && own_.contains({kind, id}) ? call.succeed(id) : call.fail(id < 0 ? errno : EACCES);
    return {};
  }

  std::set<std::pair<std::string_view, int>> own_;
};

}  // namespace

void serve_neighbour_calls(const GateServices& services) {
  services.listener.on(Gate::priority, [&lineages = services.lineages](const CallPtr& call) {
    return set_priority(*call, lineages);
  });
  services.listener.on(Gate::ipc_object, [objects = std::make_shared<IpcObjects>()](const CallPtr& call) {
    return objects->handle(*call);
  });
}

}  // namespace execgate
