#pragma once

#include "launcher/sandbox/landlock.hpp"

namespace execgate {

// Landlock, with a real try that it refuses what it should and allows what it should.
class Confinement {
 public:
  // `closed_folder` is one that the user can write and the sandbox cannot.
  static Result<Confinement> create(Landlock landlock, const PathRules& rules, Brokering brokering,
                                    const std::string& closed_folder);
  // For the child: no allocation. Returns null, or what failed, with errno set.
  const char* enter() const noexcept;

 private:
  explicit Confinement(Landlock landlock) : landlock_(std::move(landlock)) {}
  bool refuses_writes() const noexcept;
  bool workspace_works() const noexcept;

  Landlock landlock_;
  std::string workspace_;
  bool writes_directly_ = false;
  bool has_mounts_ = false;
  Fd closed_folder_;
  std::string workspace_fault_;
};

}  // namespace execgate
