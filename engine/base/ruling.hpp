#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace execgate {

// In rising order of strictness, so that std::max picks the stricter.
enum class Decision { allow, ask, deny };
enum class Basis { rule, fallback, grant, carrier, root, profile, approver, timeout, error };
enum class Layer { organisation, machine, run, profile };
enum class ActionKind { command, network, file_write, http };

// The spellings of policies, events and the audit log.
constexpr std::string_view name_of(Decision decision) {
  return std::array{"allow", "ask", "deny"}.at(static_cast<size_t>(decision));
}
constexpr std::string_view name_of(Basis basis) {
  return std::array{"rule", "default", "grant", "carrier", "root", "profile", "approver", "timeout", "error"}
      .at(static_cast<size_t>(basis));
}
constexpr std::string_view name_of(Layer layer) {
  return std::array{"organisation", "machine", "run", "profile"}.at(static_cast<size_t>(layer));
}
constexpr std::string_view name_of(ActionKind kind) {
  return std::array{"command", "network", "fileWrite", "http"}.at(static_cast<size_t>(kind));
}

// The entry of an allow list that would lift a refusal.
struct MissingRule {
  std::string_view key{};
  std::string text{};
};

// What the engine says of one action, of any kind.
struct Ruling {
  Decision decision = Decision::deny;
  Basis by = Basis::error;
  std::string rule{};            // as written in the policy; empty where no rule decided
  std::optional<Layer> layer{};  // the highest layer that demands this decision
  std::string reason{};          // ends the refusal line: the rule's reason, or a cause
  std::string reading{};         // the form of the action that matched, where it is not the plain one
  MissingRule missing{};
  // What report-only files would make of the action, where that is stricter.
  std::optional<Decision> would_be{};
  std::string would_be_rule{};

  void note_report(const Ruling& if_enforced) {
    const bool is_stricter = if_enforced.decision > decision;
    would_be = is_stricter ? std::optional(if_enforced.decision) : std::nullopt;
    would_be_rule = is_stricter ? if_enforced.rule : "";
  }
};

}  // namespace execgate
