#pragma once

#include <memory>

#include "launcher/box/box_record.hpp"
#include "launcher/setup/box_plan.hpp"

namespace execgate {

// As execvpe, but along the PATH of `envp`, which is the image's.
int execute_in_box(const char* name, char* const* argv, char* const* envp);

// What a run with --box or --docker does before and after all that every run does.
class BoxRun {
 public:
  // Null for a plain run. Puts the box's workspace and view in `options`.
  static Result<std::unique_ptr<BoxRun>> open(RunOptions& options, const Places& places);

  // Moves the supervisor to the subordinate ids.
  Result<> enter(const Policy& policy);
  // Null without a box.
  const BoxSetup* setup() const { return setup_ ? &*setup_ : nullptr; }

  // Before a process first takes another user's id.
  void note_other_user();
  // Once the sandbox has ended: what its other users made on the host becomes the user's.
  void hand_back(const PathRules& rules);

 private:
  std::optional<BoxRecord> record_;
  BoxPlaces places_;
  bool has_engine_ = false;
  Fd lock_;
  std::optional<BoxSetup> setup_;
  std::optional<time_t> other_users_since_;
};

}  // namespace execgate
