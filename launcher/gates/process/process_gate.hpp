#pragma once

#include "launcher/gates/gate_services.hpp"
#include "launcher/kernel/tracer.hpp"

namespace execgate {

// The calls by which a process could take over another, shed its tag, or slip out of the supervisor's sight.
class ProcessGate {
 public:
  // `could_refuse` tells whether the policy could refuse any command.
  ProcessGate(const GateServices& services, Tracer& tracer, std::function<bool()> could_refuse);

  // Whether what this process traces may go unverified.
  bool trusts_tracer(pid_t tracer) const;

  // A thread that was allowed to take control of `process` and may not have done so yet, or zero. Such a
  // call would go through even if the process gained a grant meanwhile.
  pid_t pending_controller(pid_t process);

 private:
  bool may_control(const Target& controller, const Target& victim) const;
  Result<> offer_control(const CallPtr& call);
  Result<> take_control(const CallPtr& call, pid_t named);
  Result<> clone(const CallPtr& call);
  Result<> set_limit(const CallPtr& call);
  Result<> change_identity(const CallPtr& call);
  void stay_readable(const CallPtr& call);

  struct Control {
    pid_t process;
    int call_number;
  };
  GateServices services_;
  Tracer& tracer_;
  std::function<bool()> could_refuse_;
  uint64_t own_capabilities_;
  std::unordered_map<pid_t, Control> pending_;  // by the controlling thread
};

}  // namespace execgate
