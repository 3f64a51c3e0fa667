#pragma once

#include <memory>
#include <unordered_map>

#include "engine/commands/standing.hpp"
#include "launcher/kernel/target.hpp"

namespace execgate {

// One exec, shared by the process that made it and by its forks until they exec in turn.
struct Lineage {
  Standing standing{};
  Words chain{};  // names of the programs that led here, this one last; long chains lose their middle
  pid_t process = 0;
  pid_t parent = 0;  // the process of the command that started this one
  // A program can also come by a tracee unasked: from before its exec, or by a child's PTRACE_TRACEME.
  mutable bool asked_to_trace = false;
};

using LineagePtr = std::shared_ptr<const Lineage>;

// Knows each process's lineage by a tag: its hard RLIMIT_LOCKS, a limit that Linux no longer applies. The
// kernel copies it at fork and the filter keeps the sandbox from changing it, so neither pid reuse nor
// orphaning nor re-parenting can confuse a process with another, and a look-up is one call at any depth.
class Lineages {
 public:
  // Tags the supervisor itself.
  static Result<std::unique_ptr<Lineages>> create();
  virtual ~Lineages() = default;

  // Runs in execgate's child, before the filter is loaded: no allocation.
  [[nodiscard]] bool tag_child() const noexcept;

  // Never null: an unknown process has a lineage that gives nothing.
  virtual LineagePtr of(const Target& target) const;
  // The target must be stopped or waiting, so that its pid cannot be reused.
  Result<> assign(const Target& target, Lineage lineage);

  // Whether a process or thread is inside this sandbox.
  virtual bool is_inside(pid_t thread) const;
  // Whether it is, or is inside, any execgate run.
  static bool is_in_any_run(pid_t thread);
  static bool share_a_sandbox(pid_t one, pid_t other);
  // Zero where the thread is gone.
  static uint64_t tag_of(pid_t thread);
  // Whether this process could be a supervisor.
  static Result<> check_limit();

 protected:
  explicit Lineages(uint64_t own_tag) : own_tag_(own_tag), last_tag_(own_tag) {}
  static Result<uint64_t> tag_supervisor();

 private:
  void forget_unused();

  struct Record {
    LineagePtr lineage;
    bool missed_once = false;
  };
  uint64_t own_tag_;
  uint64_t last_tag_;
  std::unordered_map<uint64_t, Record> records_;
  size_t sweep_at_ = 1024;
};

}  // namespace execgate
