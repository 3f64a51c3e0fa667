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
  const bool has_any_pass = other.grant || (origin != nullptr && origin->re_exec_basis);
  return has_all(holder.network, other.network) && has_all(holder.approved_hosts, other.approved_hosts) &&
         (holder.named || !other.named) &&
         (holder.role == other.role || other.role == Standing::Role::tool) &&
         (holder.grant || !has_any_pass) && (origin == nullptr || origin->decided_rules.empty());
}

}  // namespace execgate
