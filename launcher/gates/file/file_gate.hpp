#pragma once

#include "launcher/gates/file/broker.hpp"
#include "launcher/sandbox/confinement.hpp"

namespace execgate {

// Confines the sandbox's reads and writes, and keeps its signals inside.
class FileGate {
 public:
  // The description must outlive the gate, and its mounts must be made.
  static Result<std::unique_ptr<FileGate>> create(const GateServices& services, const SetupRequest& request,
                                                  const SandboxDescription& sandbox, const View& view);

  FilterVariant filter() const { return filter_; }
  // Whether a standard stream is a file that only Landlock and the broker keep the sandbox from changing.
  bool guards_streams() const { return guards_streams_; }
  // After a live change of the mounts.
  void note_mounts() {
    if (broker_) broker_->note_mounts();
  }
  // Runs in the child before the filter is loaded: no allocation. Returns null, or what failed, with errno
  // set.
  const char* confine_child() const noexcept;

 private:
  FileGate() = default;

  FilterVariant filter_;
  bool guards_streams_ = false;
  std::optional<Confinement> confinement_;
  std::optional<Landlock> signal_scope_;  // under --no-filesystem
  std::optional<Broker> broker_;
};

}  // namespace execgate
