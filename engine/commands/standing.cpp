#include "engine/commands/standing.hpp"

#include <algorithm>

#include "engine/commands/grant.hpp"

namespace execgate {

Standing launch_standing() {
  return {.role = Standing::Role::launch};
}

bool includes(const Standing& holder, const Standing& other) {
  const auto has_all = [](const Words& held, const Words& wanted) {
    return std::ranges::all_of(wanted,
                               [&](const std::string& host) { return std::ranges::count(held, host) > 0; });
  };
  const Origin* origin = other.origin == holder.origin ? nullptr : other.origin.get();
  // One stage of the root command gains nothing by starting another again.
  const bool has_pass_for_re_exec =
      origin != nullptr && origin->re_exec_basis && !(holder.is_root && origin->re_exec_basis == Basis::root);
  const bool has_any_pass = other.grant || has_pass_for_re_exec;
  const bool has_whole_grant = holder.grant && (!holder.grant->is_for_reading || holder.grant == other.grant);
  return has_all(holder.network, other.network) && has_all(holder.approved_hosts, other.approved_hosts) &&
         (holder.named || !other.named) &&
         (holder.role == other.role || other.role == Standing::Role::tool) &&
         (has_whole_grant || !has_any_pass) && (!other.plumbing || holder.plumbing == other.plumbing) &&
         (origin == nullptr || origin->decided_rules.empty());
}

}  // namespace execgate
