#include "launcher/gates/process/process_gate.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>

#include "launcher/gates/process/neighbour_calls.hpp"
#include "launcher/kernel/capabilities.hpp"
#include "launcher/kernel/injection.hpp"

namespace execgate {
namespace {

// make and shells set the ids that they already have, before each exec.
bool keeps_own_ids(const Call& call) {
  const std::string_view name = call.name();
  if (name.find("id") == std::string_view::npos) return false;
  const auto own = static_cast<int>(name.find("uid") != std::string_view::npos ? ::geteuid() : ::getegid());
  const size_t count = name.starts_with("setres") ? 3 : name.starts_with("setre") ? 2 : 1;
  for (size_t i = 0; i < count; ++i) {
    if (call.int_arg(i) != -1 && call.int_arg(i) != own) return false;
  }
  return true;
}

}  // namespace

ProcessGate::ProcessGate(const GateServices& services, Tracer& tracer, std::function<bool()> could_refuse)
    : services_(services),
      tracer_(tracer),
      could_refuse_(std::move(could_refuse)),
      own_capabilities_(CapabilitySets::current().permitted) {
  Listener& listener = services.listener;
  listener.on(Gate::trace, [this](const CallPtr& call) {
    if (call->name() != "ptrace") return take_control(call, call->int_arg(0));
    services_.lineages.of(call->target())->asked_to_trace = true;
    return call->int_arg(0) == PTRACE_TRACEME ? offer_control(call) : take_control(call, call->int_arg(1));
  });
  listener.on(Gate::resource_limit, [this](const CallPtr& call) { return set_limit(call); });
  listener.on(Gate::identity, [this](const CallPtr& call) { return change_identity(call); });
  listener.on(Gate::chroot, [this](const CallPtr& call) -> Result<> {
    services_.listener.context().changed_root |= own_capabilities_ != 0;
    call->proceed();
    return {};
  });
  listener.on(Gate::new_namespace, [](const CallPtr& /*call*/) -> Result<> {
    return fail(
        "namespaces cannot be made here, so a second sandbox such as bubblewrap cannot nest: turn it off");
  });
  listener.on(Gate::shared_folder, [this](const CallPtr& call) { return clone(call); });
  serve_neighbour_calls(services);
}

bool ProcessGate::trusts_tracer(pid_t tracer) const {
  if (!could_refuse_()) return true;
  const LineagePtr lineage = services_.lineages.of(Target(tracer));
  return lineage->standing.named && lineage->asked_to_trace;
}

Result<> ProcessGate::clone(const CallPtr& call) {
  if (trusts_tracer(TRY(call->target().status())->tracer)) {
    call->proceed();
    return {};
  }
  // An exec does not undo CLONE_FS, so another process could change an approved command's folder.
  call->replace_with(call->site().number, {call->arg(0) & ~uint64_t{CLONE_FS}, call->arg(1), call->arg(2),
                                           call->arg(3), call->arg(4), call->arg(5)});
  return {};
}

bool ProcessGate::may_control(const Target& controller, const Target& victim) const {
  const LineagePtr ours = services_.lineages.of(controller);
  const LineagePtr theirs = services_.lineages.of(victim);
  return ours == theirs || includes(ours->standing, theirs->standing);
}

Result<> ProcessGate::offer_control(const CallPtr& call) {
  const pid_t parent = TRY(call->target().status())->parent;
  if (services_.lineages.is_inside(parent) && !may_control(Target(parent), call->target()))
    return fail("the caller has a grant that its parent lacks");
  call->proceed();
  return {};
}

Result<> ProcessGate::take_control(const CallPtr& call, pid_t named) {
  const pid_t other = call->target().outer_id(named);
  const Lineages& lineages = services_.lineages;
  const Target victim(other);
  if (other <= 0 || !victim.status()) return system_failure("process", ESRCH);
  if (!lineages.is_inside(other)) return fail("process {} is outside the sandbox", named);
  if (!may_control(call->target(), victim))
    return fail("process {} has a grant that the caller lacks", named);
  if (pending_.size() > 1000) {
    std::erase_if(pending_, [](const auto& entry) {
      return !may_still_be_in_call(entry.first, entry.second.call_number);
    });
  }
  pending_[call->target().thread()] = {victim.process(), call->site().number};
  call->proceed();
  return {};
}

pid_t ProcessGate::pending_controller(pid_t process) {
  std::erase_if(pending_, [&](const auto& entry) {
    return entry.second.process == process && (Target(entry.first).process() == process ||
                                               !may_still_be_in_call(entry.first, entry.second.call_number));
  });
  const auto found =
      std::ranges::find(pending_, process, [](const auto& entry) { return entry.second.process; });
  return found == pending_.end() ? 0 : found->first;
}

Result<> ProcessGate::set_limit(const CallPtr& call) {
  const pid_t other =
      call->int_arg(0) == 0 ? call->target().thread() : call->target().outer_id(call->int_arg(0));
  if (call->int_arg(0) != 0 && !services_.lineages.is_inside(other)) {
    call->fail(Target(other).status() ? EPERM : ESRCH);
  } else if (call->int_arg(1) == RLIMIT_LOCKS) {
    if (call->arg(3) != 0) {
      const uint64_t tag = Lineages::tag_of(other);
      const rlimit old{tag, tag};
      TRY(call->target().write(call->arg(3), &old, sizeof old));
    }
    call->succeed();  // programs that reset every limit carry on, and the tag stays
  } else {
    call->proceed();
  }
  return {};
}

Result<> ProcessGate::change_identity(const CallPtr& call) {
  TargetContext& context = services_.listener.context();
  if (own_capabilities_ != 0 && !keeps_own_ids(*call)) {
    context.identity = true;
    services_.listener.before_other_user();
  }
  if (!context.identity || (own_capabilities_ & capability_bit(CAP_SYS_PTRACE)) != 0) {
    call->proceed();
  } else {
    tracer_.when_free(call->target(), [this, call] { stay_readable(call); });
  }
  return {};
}

// A change of ids clears the dumpable flag, which only the process itself can set again. While its ids
// differ from each other it cannot be attached to at all, so it stays attached until they agree. Its
// threads change one at a time, since none can be attached to while the flag is clear.
void ProcessGate::stay_readable(const CallPtr& call) {
  auto memory = tracer_.held_memory(call->target().thread());
  if (!memory) memory = std::make_shared<Fd>(call->target().open_entry("mem", O_RDWR).value_or(Fd()));
  const auto on_stop = [this, site = call->site(), memory](const Tracer::Stop& stop) {
    tracer_.hold(stop.thread, has_mixed_ids(stop.thread) ? memory : nullptr);
    inject(
        tracer_, stop, site,
        [](std::span<const int64_t> results) {
          return results.empty()
                     ? std::optional(InjectedCall{InjectedCall::Name::prctl, {PR_SET_DUMPABLE, 1}})
                     : std::nullopt;
        },
        Tracer::Claim::process);
  };
  // Where this fails the process becomes unreadable, and its later calls are denied.
  if (call->is_waiting() && call->trace(on_stop, Tracer::Claim::process))
    Tracer::interrupt(call->target().thread());
  call->proceed();
}

}  // namespace execgate
