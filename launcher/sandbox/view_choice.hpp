#pragma once

#include "launcher/sandbox/namespaces.hpp"

namespace execgate {

struct ChosenView {
  std::unique_ptr<Namespaces> namespaces{};  // null for the shared view
  std::string why_shared{};
  bool is_a_fallback = false;  // the user should hear of it
  Machine shared = shared_machine();

  Machine machine() const { return namespaces ? Machine::own : shared; }
};

// Makes the private view's namespaces where the run is to have them. An error where it must, and cannot.
Result<ChosenView> choose_view(const RunOptions& options, const Policy& policy, bool needs_setuid);

}  // namespace execgate
