#pragma once

#include "launcher/kernel/view.hpp"
#include "launcher/setup/engine_plan.hpp"

namespace execgate {

// The namespaces that hold an engine, inside the private view: user, mount and pid. Its root is the user, and
// has every capability in them and none over the view. The mounts that it is given are locked.
class EngineCell {
 public:
  static Result<EngineCell> plan(const SandboxDescription& sandbox, const EngineLimits& limits,
                                 const View& view);

  // As lines of /etc/subuid and /etc/subgid: the ids that its root can hand on.
  const std::string& spare_uids() const { return uids_.spare; }
  const std::string& spare_gids() const { return gids_.spare; }

  // Runs in a child that has joined the view: no allocation. Returns in the cell's first process, whose pidfd
  // is sent on `channel`, with null; or in either with what failed, and errno set.
  const char* enter(int channel) const noexcept;

 private:
  struct Ids {
    std::string map;
    std::string spare;
  };
  static Result<Ids> ids_around(const char* file, unsigned own);
  const char* restrict_mounts() const noexcept;
  bool map_ids(long process) const noexcept;

  Ids uids_, gids_;
  Words loosened_, frozen_, read_only_, closed_folders_, closed_files_;
};

}  // namespace execgate
