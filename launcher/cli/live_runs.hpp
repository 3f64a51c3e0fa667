#pragma once

#include "launcher/decide/control_client.hpp"

namespace execgate {

struct LiveRun {
  std::string control;
  ControlClient client;
  std::vector<QuestionRaised> questions{};
  std::optional<Reloaded> reloaded{};
};

// The run at `control` (--control), or else all that answer, with their open questions.
Result<std::vector<LiveRun>> live_runs(const std::string& control);
// Reads up to the acknowledgement of the last request, and returns its error.
Result<std::string> read_to_acknowledgement(LiveRun& run);

// Has each live run take up what the user has just changed, and prints what came of it.
void reload_live_runs();

}  // namespace execgate
