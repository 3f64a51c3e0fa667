#pragma once

#include "launcher/gates/gate_services.hpp"
#include "launcher/kernel/filter_features.hpp"
#include "launcher/setup/file_plan.hpp"
#include "launcher/state/policy_loader.hpp"

namespace execgate {

// `check --write`.
Result<Ruling> check_write(const FileRequest& request, const std::string& path);
// Whether the agent could write a real path, for subcommands that start no sandbox.
Result<std::function<bool(const std::string&)>> writable_paths(const FileRequest& request);
// `doctor`: what confinement this host gives, found by trying it, or the cause and the remedy.
Result<std::string> try_file_confinement();

// Confines the sandbox's reads and writes, and keeps its signals inside.
class FileGate {
 public:
  // Adds TMPDIR, the caches and the agent's state to `environment`.
  static Result<std::unique_ptr<FileGate>> create(const GateServices& services, const FileRequest& request,
                                                  Environment& environment);
  virtual ~FileGate() = default;

  virtual FilterFeatures filter_features() const = 0;
  // Runs in the child before the filter is loaded: no allocation. Returns null, or what failed, with errno
  // set.
  virtual const char* confine_child() const noexcept = 0;
  // Whether the rules let the agent change a real path, with or without asking. Modes are not considered.
  virtual bool agent_may_write(const std::string& real_path) const = 0;
  // Whether a real path is hidden. Landlock alone would let a hidden program inside a grant be run.
  virtual bool hides(const std::string& real_path) const = 0;
  // A folder that the sandbox can read, removed at the end of the run.
  virtual const std::string& temporary_folder() const = 0;
};

}  // namespace execgate
