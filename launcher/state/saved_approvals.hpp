#pragma once

#include "engine/base/result.hpp"
#include "launcher/state/places.hpp"

namespace execgate {

// The ids of the questions that were answered "always" in one workspace.
class SavedApprovals {
 public:
  SavedApprovals(const Places& places, const std::string& workspace);

  Result<Words> list() const;
  Result<> add(const std::string& id) const;
  // False where there was no such approval.
  Result<bool> remove(const std::string& id) const;

 private:
  std::string path_;
  std::string workspace_;
};

}  // namespace execgate
