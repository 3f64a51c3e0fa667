#pragma once

#include "engine/base/result.hpp"
#include "launcher/state/places.hpp"

namespace execgate {

struct Approval {
  std::string id;
  // Where a command may run. None for other actions, and for what 0.1.0 saved: those hold in any folder.
  std::optional<std::string> folder{};
  std::string
      conditions{};  // a printable line that must be the same: the command's variables, and a prefix's rule

  bool covers(const Approval& wanted) const { return id == wanted.id && (!folder || *this == wanted); }
  auto operator<=>(const Approval&) const = default;
};

// The questions that were answered "always" in one workspace.
class SavedApprovals {
 public:
  SavedApprovals(const Places& places, const std::string& workspace);

  Result<std::vector<Approval>> list() const;
  Result<> add(const Approval& approval) const;
  // In every folder. False where there was no such approval.
  Result<bool> remove(const std::string& id) const;

 private:
  std::string path_;
  std::string workspace_;
};

}  // namespace execgate
