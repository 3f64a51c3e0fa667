#include "launcher/gates/process/signal_calls.hpp"

#include <fcntl.h>

#include <algorithm>
#include <climits>
#include <csignal>

namespace execgate {
namespace {

struct Recipients {
  std::vector<pid_t> inside;
  bool any_outside = false;
};

// Of a process group, or of every process for the group 0.
Recipients members_of(pid_t group, const Lineages& lineages) {
  const std::vector<pid_t> processes = all_processes();
  // Where /proc could not be listed, anybody might be a member.
  Recipients recipients{{}, processes.empty()};
  for (const pid_t process : processes) {
    if (group != 0 && ::getpgid(process) != group) continue;
    if (lineages.is_inside(process)) {
      recipients.inside.push_back(process);
    } else {
      recipients.any_outside = true;
    }
  }
  return recipients;
}

// The process is named in a register, so the call can be left to the kernel.
Result<> signal_one(Call& call, pid_t process, const Lineages& lineages) {
  if (process <= 0 || lineages.is_inside(process)) {
    call.proceed();
  } else {
    call.fail(::getpgid(process) < 0 ? ESRCH : EPERM);
  }
  return {};
}

Result<> signal_many(Call& call, const Lineages& lineages) {
  const pid_t named = call.int_arg(0);
  const pid_t group = named == 0 ? ::getpgid(call.target().thread()) : named == -1 ? 0 : -named;
  // A group that lies outside this pid namespace has the number 0.
  if (named == 0 && group <= 0) return fail("the caller's process group reaches outside the sandbox");
  Recipients recipients = members_of(group, lineages);
  // The caller's own group could change before the kernel looks at it; a named one cannot.
  if (named < -1 && !recipients.any_outside && !recipients.inside.empty()) {
    call.proceed();
    return {};
  }
  const pid_t caller = call.target().process();
  const bool includes_caller = std::erase(recipients.inside, caller) > 0;
  if (includes_caller && named != -1) recipients.inside.push_back(caller);
  const ActingAs acting = TRY(call.target().act_as());
  int code = recipients.any_outside && named != -1 ? EPERM : ESRCH;
  for (const pid_t process : recipients.inside) {
    if (::kill(process, call.int_arg(1)) == 0) code = 0;
    if (code != 0) code = errno;
  }
  code == 0 ? call.succeed() : call.fail(code);
  return {};
}

Result<> set_signal_owner(Call& call, const Lineages& lineages) {
  const pid_t owner = call.int_arg(2);
  if (owner >= 0 || owner == INT_MIN) return signal_one(call, owner, lineages);
  if (members_of(-owner, lineages).any_outside) return fail("that process group reaches outside the sandbox");
  call.proceed();
  return {};
}

}  // namespace

void serve_signal_calls(const GateServices& services) {
  const Lineages& lineages = services.lineages;
  services.listener.on(Gate::signal, [&lineages](const CallPtr& call) {
    if (call->name().starts_with("fcntl")) return set_signal_owner(*call, lineages);
    const pid_t named = call->int_arg(0);
    const bool names_one = call->name() != "kill" || named > 0 || named == INT_MIN;
    return names_one ? signal_one(*call, named, lineages) : signal_many(*call, lineages);
  });
}

}  // namespace execgate
