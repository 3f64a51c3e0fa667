#pragma once

#include "launcher/gates/exec/exec_decider.hpp"
#include "launcher/gates/gate_services.hpp"
#include "launcher/gates/process/process_gate.hpp"

namespace execgate {

// Serves execve and execveat: judges the call, lets it proceed under ptrace, and checks what it started.
class ExecGate {
 public:
  ExecGate(const GateServices& services, Tracer& tracer, ProcessGate& processes, ExecJudge& judge);

 private:
  using ExecPtr = ExecDecider::ExecPtr;

  Result<> receive(const CallPtr& call);
  Result<> start(const CallPtr& call, const ExecPtr& exec);
  Result<> start_traced(const CallPtr& call, const ExecPtr& exec, pid_t tracer);
  void on_stop(const Tracer::Stop& stop, JudgedExec& exec);
  Result<> admit(const Target& process, JudgedExec& exec);
  void kill(const Target& process, const Action& action, const Error& cause);

  GateServices services_;
  Tracer& tracer_;
  ProcessGate& processes_;
  ExecJudge& judge_;
  ExecDecider decider_;
};

}  // namespace execgate
