#pragma once

#include "launcher/decide/audit_log.hpp"
#include "launcher/decide/desk.hpp"
#include "launcher/kernel/call.hpp"
#include "launcher/state/policy_in_force.hpp"

namespace execgate {

// The way from a ruling to a verdict, for every gate: ask if need be, then write the audit log.
class Arbiter {
 public:
  using OnVerdict = std::function<void(const Verdict&)>;

  Arbiter(Desk& desk, AuditLog& audit, const PolicyInForce& policy)
      : desk_(desk), audit_(audit), policy_(policy) {}

  // For a ruling of allow or deny. Nobody is asked, so an ask is denied.
  Verdict record(const Action& action, const Ruling& ruling);

  // `on_verdict` runs at once unless a person must be asked. Ending the subscription before it has run
  // withdraws the question, and then it never runs.
  [[nodiscard]] Subscription settle(Action action, Ruling ruling, OnVerdict on_verdict);
  // The same for a call, which stays parked meanwhile and withdraws its question if it is abandoned.
  // A denied call is refused here; `on_allowed` must answer an allowed one, and fails it as a handler does.
  void settle(const CallPtr& call, Action action, Ruling ruling,
              std::function<Result<>(const Verdict&)> on_allowed);
  // Parks a call for as long as its question, if there is one, is open.
  static void park_until_answered(const WaitingCallPtr& call, Subscription asking);

  // How many actions were denied so far.
  size_t denials() const { return denials_; }

 private:
  Verdict conclude(const Action& action, const Ruling& ruling, Verdict verdict, std::string_view reason);

  Desk& desk_;
  AuditLog& audit_;
  size_t denials_ = 0;
  const PolicyInForce& policy_;
};

}  // namespace execgate
