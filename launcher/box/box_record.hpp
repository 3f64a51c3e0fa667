#pragma once

#include <ctime>

#include "launcher/base/fd.hpp"
#include "launcher/state/places.hpp"

namespace execgate {

// What is kept of a box in the state folder. Its files are a container's, in podman's store.
struct BoxRecord {
  static constexpr std::string_view mounted = "mounted", clone = "clone", none = "none";

  std::string name;
  std::string image{};
  std::string container{};
  std::string kind{};       // of workspace
  std::string workspace{};  // on the host; for `none`, a folder that stays empty
  std::string source{};     // the repository that was cloned
  std::string folder{};     // for `none`, the image's working folder
  Words variables{};        // the image's
  time_t created = 0;

  static Result<BoxRecord> load(const Places& places, const std::string& name);
  static Words names(const Places& places);
  Result<> save(const Places& places) const;
};

// Where a box of this name has its things. An error for a name that no box can have.
struct BoxPlaces {
  static Result<BoxPlaces> of(const Places& places, const std::string& name);

  // Runs share it; `create` and `rm` need it alone, and fail at once otherwise.
  Result<Fd> lock(int operation) const;

  std::string name;
  std::string state;  // the record, the lock and the root's mount point
  std::string files;  // the clone
  std::string home;   // the private home's name
};

}  // namespace execgate
