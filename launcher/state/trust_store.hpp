#pragma once

#include "launcher/base/fd.hpp"
#include "launcher/state/places.hpp"

namespace execgate {

// What is kept of policy files that an agent could write, in the folder `trust` of the state folder:
//   NAME.path       a link to the policy, by which it is known
//   NAME.accepted   a line with the format's version, then the text that was last accepted
//   NAME.run-XXXXXX a mark: a run could change the policy, and has not been seen to leave it no looser
// A mark is made before its run starts and is locked while the run lives, so a killed run leaves it behind.
class TrustStore {
 public:
  struct Mark {
    std::string name;
    Fd lock;
  };

  static std::string folder(const Places& places) { return places.state + "/trust"; }
  // Holds the folder's lock, and makes the folder if need be.
  static Result<TrustStore> open(const std::string& folder);

  Words known_paths() const;
  bool is_marked(const std::string& path) const { return !marks_of(path).empty(); }
  // Nothing where there is none, or a crash of the machine has torn it.
  Result<std::optional<std::string>> accepted(const std::string& path) const;

  // Also clears the marks of runs that have ended.
  Result<> accept(const std::string& path, std::string_view text);
  void forget(const std::string& path);
  Result<Mark> mark(const std::string& path);
  void unmark(const Mark& mark);

 private:
  TrustStore(std::string folder, Fd lock) : folder_(std::move(folder)), lock_(std::move(lock)) {}
  Words marks_of(const std::string& path) const;
  std::string place_of(std::string_view name) const { return fmt::format("{}/{}", folder_, name); }

  std::string folder_;
  Fd lock_;
  Words names_;
};

}  // namespace execgate
