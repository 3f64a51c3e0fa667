#pragma once

#include "engine/hosts/connection_judge.hpp"
#include "launcher/gates/gate_services.hpp"

namespace execgate {

// Who wants to reach something.
struct Caller {
  pid_t process = 0;
  LineagePtr lineage;
  static Caller unknown(pid_t process = 0) { return {process, std::make_shared<Lineage>()}; }
  const Standing& standing() const { return lineage->standing; }
};

// Takes the judge's rulings to a person and to the audit log.
class HostArbiter : public ConnectionJudge {
 public:
  HostArbiter(const GateServices& services, HostJudge rules)
      : ConnectionJudge(std::move(rules)), services_(services) {}

  Caller caller_of(const Target& target) const { return {target.process(), services_.lineages.of(target)}; }

  Verdict record(std::string target, const Caller& caller, const Ruling& ruling);
  // As Arbiter::settle.
  [[nodiscard]] Subscription ask(const Destination& destination, const Caller& caller, Ruling ruling,
                                 Arbiter::OnVerdict on_verdict);

  // A client that is refused tries the name's next address at once. That needs no second line or question.
  void note_refusal(const Caller& caller, const Destination& destination, const Address& dialled);
  bool follows_a_refusal(const Caller& caller, const Destination& destination, const Address& dialled) const;

 private:
  struct Refusal {
    pid_t process = 0;
    std::string destination;
    Address dialled;
    EventLoop::Clock::time_point time;
  };
  Refusal last_refusal_;
  GateServices services_;
};

}  // namespace execgate
