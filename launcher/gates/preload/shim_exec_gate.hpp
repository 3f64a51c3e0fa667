#pragma once

#include "launcher/gates/backend.hpp"
#include "launcher/gates/exec/exec_refusals.hpp"
#include "launcher/gates/preload/shim_folder.hpp"
#include "launcher/gates/preload/shim_server.hpp"

namespace execgate {

// Serves the shim's execs. Unlike ExecGate, it cannot check afterwards what was started.
class ShimExecGate : public Backend::ExecGates {
 public:
  ShimExecGate(ShimServer& server, ShimLineages& lineages, const ShimFolder& folder, Arbiter& arbiter,
               ExecJudge& judge);

 private:
  using ExecPtr = std::shared_ptr<JudgedExec>;

  Result<> receive(const HookedCallPtr& call);
  Result<ExecPtr> judge(const HookedCall& call, ShimMessage::Exec request);
  void conclude(HookedCall& call, const ExecPtr& exec, const Verdict& verdict);

  ShimLineages& lineages_;
  const ShimFolder& folder_;
  Arbiter& arbiter_;
  ExecJudge& judge_;
  RecentRefusals refused_;
};

}  // namespace execgate
