#pragma once

#include <set>
#include <span>

#include "engine/hosts/host_judge.hpp"
#include "launcher/gates/gate_services.hpp"

namespace execgate {

// Who wants to reach something.
struct Caller {
  pid_t process = 0;
  LineagePtr lineage;
  const Standing& standing() const { return lineage->standing; }
};

// The policy's host rules, together with the answers that people have given in this run.
class HostArbiter {
 public:
  HostArbiter(const GateServices& services, HostJudge rules)
      : services_(services), rules_(std::move(rules)) {}

  const HostJudge& rules() const { return rules_; }
  Caller caller_of(const Target& target) const { return {target.process(), services_.lineages.of(target)}; }

  Ruling judge(const Destination& destination, const Standing& standing,
               Transport transport = Transport::tcp) const;
  // The client may have found the address in /etc/hosts: the best of its `names` there speaks for it.
  std::pair<Destination, Ruling> judge_address(const Endpoint& endpoint, std::span<const std::string> names,
                                               const Standing& standing, Transport transport) const;
  // Whether some port of the name may be reached, so that it may be sent to a DNS server.
  bool may_resolve(const std::string& name, const Standing& standing) const;

  Verdict record(std::string target, const Caller& caller, const Ruling& ruling);
  // As Arbiter::settle. A person's answer holds for that host and port until the run ends.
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
  HostJudge rules_;
  std::map<std::string, bool> answers_;
  std::set<std::string> approved_names_;
};

}  // namespace execgate
