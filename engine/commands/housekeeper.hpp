#pragma once

#include "engine/commands/exec.hpp"
#include "engine/data/agent_service.hpp"

namespace execgate {

// Tells what an agent starts for itself from what it starts for the model. It goes by who the caller is: only
// the agent's own process, never a tool's shell or anything below one, can start housekeeping.
class Housekeeper {
 public:
  enum class Kind {
    none,
    agent,    // the agent itself, or its next stage
    task,     // it may start only the profile's helpers
    service,  // it passes a grant
    plain,    // it passes nothing
  };
  explicit Housekeeper(std::vector<AgentService> services) : services_(std::move(services)) {}

  Kind classify(const Exec& exec) const;

 private:
  Kind classify_agents_own(const Exec& exec) const;
  bool is_service(const Exec& exec) const;
  // `list` is a member of both the profile's housekeeping and the common one.
  bool is_on(std::string_view Housekeeping::* list, const Exec& exec) const;
  bool matches_any(std::string_view patterns, const Line& line) const;

  std::vector<AgentService> services_;
  mutable std::map<const char*, std::vector<Pattern>> parsed_;
};

}  // namespace execgate
