#include "launcher/gates/socket/host_arbiter.hpp"

namespace execgate {

Verdict HostArbiter::record(std::string target, const Caller& caller, const Ruling& ruling) {
  return services_.arbiter.record({ActionKind::network, std::move(target), caller.process, caller.lineage},
                                  ruling);
}

void HostArbiter::note_refusal(const Caller& caller, const Destination& destination, const Address& dialled) {
  last_refusal_ = {caller.process, destination.text(), dialled, EventLoop::Clock::now()};
}

bool HostArbiter::follows_a_refusal(const Caller& caller, const Destination& destination,
                                    const Address& dialled) const {
  return last_refusal_.process == caller.process && last_refusal_.dialled != dialled &&
         last_refusal_.destination == destination.text() &&
         EventLoop::Clock::now() - last_refusal_.time < std::chrono::seconds(2);
}

Subscription HostArbiter::ask(const Destination& destination, const Caller& caller, Ruling ruling,
                              Arbiter::OnVerdict on_verdict) {
  Action action{ActionKind::network, destination.text(), caller.process, caller.lineage};
  auto remember = [this, destination, on_verdict = std::move(on_verdict)](const Verdict& verdict) {
    note_verdict(destination, verdict.allowed, verdict.by);
    on_verdict(verdict);
  };
  return services_.arbiter.settle(std::move(action), std::move(ruling), std::move(remember));
}

}  // namespace execgate
