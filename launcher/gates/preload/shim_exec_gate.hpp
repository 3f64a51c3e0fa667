#pragma once

#include "launcher/gates/backend.hpp"
#include "launcher/gates/exec/exec_decider.hpp"
#include "launcher/gates/preload/shim_folder.hpp"
#include "launcher/gates/preload/shim_server.hpp"

namespace execgate {

// Serves the shim's execs. Unlike ExecGate, it cannot check afterwards what was started.
class ShimExecGate : public Backend::ExecGates {
 public:
  ShimExecGate(ShimServer& server, ShimLineages& lineages, const ShimFolder& folder, Arbiter& arbiter,
               ExecJudge& judge);

 private:
  using ExecPtr = ExecDecider::ExecPtr;

  Result<> receive(const HookedCallPtr& call);
  Result<ExecPtr> judge(const HookedCall& call, ShimMessage::Exec request);
  void start(HookedCall& call, JudgedExec& exec);

  ShimLineages& lineages_;
  const ShimFolder& folder_;
  ExecJudge& judge_;
  ExecDecider decider_;
};

}  // namespace execgate
