#pragma once

#include "engine/commands/command_rules.hpp"
#include "engine/commands/housekeeper.hpp"

namespace execgate {

// All that bears on one exec.
struct Findings {
  Inherited inherited;
  Housekeeper::Kind housekeeping;
  const Profile* agent;  // that it starts
  AllowMatch allowance;
  Restriction restriction;
};

// The standing of the process once the exec runs, by allow or by approval.
Standing standing_after(const Exec& exec, const Findings& found, const Ruling& ruling);

}  // namespace execgate
