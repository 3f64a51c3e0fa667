#include "launcher/gates/exec/exec_gate.hpp"

#include "launcher/gates/exec/exec_reader.hpp"
#include "launcher/kernel/refusal_line.hpp"

namespace execgate {

ExecGate::ExecGate(const GateServices& services, Tracer& tracer, ProcessGate& processes, ExecJudge& judge)
    : services_(services),
      tracer_(tracer),
      processes_(processes),
      judge_(judge),
      decider_(services.arbiter, judge) {
  services.listener.on(Gate::exec, [this](const CallPtr& call) { return receive(call); });
}

Result<> ExecGate::receive(const CallPtr& call) {
  const Target& target = call->target();
  const bool at = call->name() == "execveat";
  if (at && (call->int_arg(4) & at_execve_check) != 0) {
    call->proceed();  // asks whether the file could run, and runs nothing
    return {};
  }
  std::string path = "a program";
  const auto exec = [&]() -> Result<ExecPtr> {
    ExecReader reader(*call, at ? 1 : 0);
    path = TRY(reader.path());
    const ExecFile file =
        TRY(ExecFile::open(target, at ? call->int_arg(0) : AT_FDCWD, path, at ? call->int_arg(4) : 0));
    return std::make_shared<JudgedExec>(
        TRY(judge_.judge(target, services_.lineages.of(target), file, TRY(reader.arguments()))));
  }();
  if (!exec) {
    decider_.fail_unjudged(*call, services_.lineages.of(target), path, exec.error());
    return {};
  }
  if ((*exec)->ruling.decision == Decision::ask) {
    const auto status = target.status();
    (*exec)->action.traced = status && (*status)->tracer != 0 && (*status)->tracer != ::getpid();
  }
  decider_.decide(call, *exec, [this, call, exec = *exec] {
    tracer_.when_free(call->target(), [this, call, exec] {
      Listener::handle(call, [&](const CallPtr&) { return start(call, exec); });
    });
  });
  return {};
}

Result<> ExecGate::start(const CallPtr& call, const ExecPtr& exec) {
  const Target& target = call->target();
  // The caller may have died since it was read, or a sibling's exec may have taken its id.
  if (!call->is_waiting()) return {};
  if (const pid_t controller = processes_.pending_controller(exec->action.process))
    return start_traced(call, exec, controller);
  if (auto attached = call->trace([this, exec](const Tracer::Stop& stop) { on_stop(stop, *exec); },
                                  Tracer::Claim::process);
      !attached) {
    if (!call->is_waiting()) return {};
    const pid_t tracer = TRY(read_process_status(target.thread())).tracer;
    if (tracer != 0) return start_traced(call, exec, tracer);
    decider_.refuse(*call, *exec, attached.error().message + "; see `execgate doctor`");
    return {};
  }
  tracer_.watch_for_failure(target.thread(), call->site().number);
  if (decider_.record_start(*call, *exec)) call->proceed();
  return {};
}

// Another tracer has the thread, and could change the exec into any other.
Result<> ExecGate::start_traced(const CallPtr& call, const ExecPtr& exec, pid_t tracer) {
  exec->action.traced = true;
  if (!processes_.trusts_tracer(tracer)) {
    decider_.refuse(*call, *exec,
                    "a traced program cannot be verified; allow the tracer by name, as in \"gdb *\"");
    return {};
  }
  if (!decider_.record_start(*call, *exec)) return {};
  // The tracer must gain no host that it lacks.
  const Standing& before = exec->action.lineage->standing;
  exec->lineage.standing.network = before.network;
  exec->lineage.standing.approved_hosts = before.approved_hosts;
  if (!call->is_waiting()) return {};
  TRY(services_.lineages.assign(call->target(), exec->lineage));
  call->proceed();
  return {};
}

void ExecGate::on_stop(const Tracer::Stop& stop, JudgedExec& exec) {
  if (stop.kind != Tracer::Stop::Kind::exec) return tracer_.release(stop);
  const Target process(stop.thread, services_.listener.context());
  if (const auto admitted = admit(process, exec); !admitted)
    return kill(process, exec.action, admitted.error());
  if (!exec.second_open) return tracer_.release(stop);
  check_second_open(
      tracer_, process, std::move(*exec.second_open), judge_.index(),
      [this, process, action = exec.action](const Error& cause) { kill(process, action, cause); });
}

Result<> ExecGate::admit(const Target& process, JudgedExec& exec) {
  TRY(check_image(process, exec.image, exec.environment, judge_.index()));
  // The folder is part of what a person approves.
  if (exec.ruling.decision == Decision::ask && TRY(process.read_entry_link("cwd")) != exec.action.cwd) {
    return fail("its folder changed after it was approved");
  }
  if (processes_.pending_controller(process.thread()) != 0)
    return fail("another process was about to trace it");
  const bool keeps_all_it_had = includes(exec.lineage.standing, exec.action.lineage->standing);
  auto assigned = services_.lineages.assign(process, std::move(exec.lineage));
  // A setuid program can be marked only with CAP_SYS_RESOURCE. Without its grant, what it starts is judged.
  if (!assigned && assigned.error().code == EPERM && keeps_all_it_had) return {};
  return assigned;
}

void ExecGate::kill(const Target& process, const Action& action, const Error& cause) {
  // One that someone else has killed needs no refusal.
  if (cause.code != ESRCH && Tracer::is_stopped(process.thread())) {
    write_for(process, fmt::format("execgate: {}\n",
                                   services_.arbiter.record(action, error_ruling(cause.message)).refusal));
  }
  tracer_.kill(process.thread());
}

}  // namespace execgate
