#include "launcher/gates/exec/exec_refusals.hpp"

namespace execgate {
namespace {

constexpr std::chrono::seconds time_for_a_path_search(5);
constexpr size_t most_refusals_remembered = 256;

size_t hash_of(const Words& argv) {
  return std::hash<std::string>()(join(argv, std::string_view("\0", 1)));
}

}  // namespace

Ruling error_ruling(std::string cause) {
  return {Decision::deny, Basis::error, "", {}, std::move(cause)};
}

bool is_callers_own(const Error& error) {
  return error.code != 0 && error.code != EPERM && error.code != EMFILE && error.code != ENFILE &&
         error.code != EFAULT;
}

void RecentRefusals::add(pid_t thread, const JudgedExec& exec) {
  if (refused_.size() == most_refusals_remembered) refused_.pop_back();
  refused_.push_front({thread, exec.action.lineage, exec.image.kernel_name, hash_of(exec.action.argv),
                       EventLoop::Clock::now()});
}

bool RecentRefusals::is_repeated_by(pid_t thread, const JudgedExec& exec) const {
  const auto last = std::ranges::find(refused_, thread, &Refused::thread);
  if (last == refused_.end() || EventLoop::Clock::now() - last->time > time_for_a_path_search) return false;
  return last->lineage == exec.action.lineage && last->path != exec.image.kernel_name &&
         base_name(last->path) == base_name(exec.image.kernel_name) &&
         last->argv_hash == hash_of(exec.action.argv);
}

}  // namespace execgate
