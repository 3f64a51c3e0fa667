#pragma once

#include "launcher/gates/exec/exec_judge.hpp"
#include "launcher/gates/socket/network_gate.hpp"
#include "launcher/sandbox/spawn.hpp"

namespace execgate {

// How the sandbox's execs and connections come before the gates: by the seccomp filter, or by the shim.
// A run calls these members in their order, and destroys the gates before the back end.
class Backend {
 public:
  struct ExecGates {
    virtual ~ExecGates() = default;
  };

  virtual ~Backend() = default;

  virtual Lineages& lineages() = 0;
  // Before the sandbox is described.
  virtual void adapt(Environment& /*environment*/) const {}
  virtual Result<std::unique_ptr<NetworkGate>> guard_network(const NetworkSetup& setup) = 0;
  virtual std::unique_ptr<ExecGates> guard_execs(const GateServices& services, ExecJudge& judge) = 0;
  // Runs in execgate's child, before the filter is loaded: no allocation. False with errno set.
  virtual bool mark_child() const noexcept = 0;
  // How the child starts the root command.
  virtual ExecFunction* exec_function() const = 0;
};

// `tracer` must outlive the back end.
Result<std::unique_ptr<Backend>> seccomp_backend(Tracer& tracer);

}  // namespace execgate
