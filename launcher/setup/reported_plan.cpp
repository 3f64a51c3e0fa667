#include <algorithm>

#include "launcher/setup/file_plan.hpp"

namespace execgate {

std::optional<FilePlan> FilePlan::under_report() const {
  if (!if_enforced) return std::nullopt;
  FilePlan plan = *this;
  plan.if_enforced = nullptr;
  plan.rules.file_write = if_enforced->file_write;
  for (const Entry& entry : if_enforced->hide) plan.hide(entry);
  const size_t withdrawn = std::erase_if(plan.rules.grants, [&](const PathGrant& grant) {
    return grant.layer && grant.layer != Layer::profile && grant.access == Access::write &&
           std::ranges::count(if_enforced->write, grant.rule, &Entry::text) == 0;
  });
  if (withdrawn == 0 && plan.rules_inside().brokering() == Brokering::none) return std::nullopt;
  return plan;
}

}  // namespace execgate
