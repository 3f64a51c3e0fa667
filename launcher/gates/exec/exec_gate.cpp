#include "launcher/gates/exec/exec_gate.hpp"

#include "launcher/gates/exec/exec_reader.hpp"
#include "launcher/kernel/refusal_line.hpp"

namespace execgate {

ExecGate::ExecGate(const GateServices& services, Tracer& tracer, ProcessGate& processes, ExecJudge& judge)
    : services_(services), tracer_(tracer), processes_(processes), judge_(judge) {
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
  if (!exec && is_callers_own(exec.error())) return Failure(exec.error());
  if (exec && (*exec)->ruling.decision == Decision::allow) return settle(call, *exec), Result<>();
  if (!call->is_waiting()) return {};
  if (!exec) {
    const Action action{ActionKind::command, shell_quoted(path), target.process(),
                        services_.lineages.of(target)};
    call->refuse(services_.arbiter.record(action, error_ruling(exec.error().message)).refusal);
  } else if (refused_.is_repeated_by(target.thread(), **exec)) {
    call->fail(EPERM);
  } else {
    settle(call, *exec);
  }
  return {};
}

void ExecGate::settle(const CallPtr& call, const ExecPtr& exec) {
  const auto start_when_free = [this, call, exec] {
    tracer_.when_free(call->target(), [this, call, exec] {
      Listener::handle(call, [&](const CallPtr&) { return start(call, exec); });
    });
  };
  // start() records an allow, once it knows whether the exec can be verified.
  if (exec->ruling.decision == Decision::allow) return start_when_free();
  if (const auto status = call->target().status(); status && exec->ruling.decision == Decision::ask) {
    exec->action.traced = (*status)->tracer != 0 && (*status)->tracer != ::getpid();
  }
  auto asking = services_.arbiter.settle(exec->action, exec->ruling, [=, this](const Verdict& verdict) {
    verdict.allowed ? start_when_free() : refuse(call, exec, verdict);
  });
  Arbiter::park_until_answered(call, std::move(asking));
}

Result<> ExecGate::start(const CallPtr& call, const ExecPtr& exec) {
  const Target& target = call->target();
  const bool recorded = exec->ruling.decision != Decision::allow;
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
    const auto cause = attached.error().message + "; see `execgate doctor`";
    refuse(call, exec, services_.arbiter.record(exec->action, error_ruling(cause)));
    return {};
  }
  tracer_.watch_for_failure(target.thread(), call->site().number);
  const Verdict verdict =
      recorded ? Verdict{.allowed = true} : services_.arbiter.record(exec->action, exec->ruling);
  verdict.allowed ? call->proceed() : refuse(call, exec, verdict);
  return {};
}

// Another tracer has the thread, and could change the exec into any other.
Result<> ExecGate::start_traced(const CallPtr& call, const ExecPtr& exec, pid_t tracer) {
  exec->action.traced = true;
  Verdict verdict{.allowed = true};
  if (!processes_.trusts_tracer(tracer)) {
    const auto cause = "a traced program cannot be verified; allow the tracer by name, as in \"gdb *\"";
    verdict = services_.arbiter.record(exec->action, error_ruling(cause));
  } else if (exec->ruling.decision == Decision::allow) {
    verdict = services_.arbiter.record(exec->action, exec->ruling);
  }
  if (!verdict.allowed) {
    refuse(call, exec, verdict);
    return {};
  }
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

void ExecGate::refuse(const CallPtr& call, const ExecPtr& exec, const Verdict& verdict) {
  refused_.add(call->target().thread(), *exec);
  call->refuse(verdict.refusal);
}

}  // namespace execgate
