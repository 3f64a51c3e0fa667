#include "launcher/sandbox/resource_limits.hpp"

#include <sys/resource.h>

#include "engine/policy/quantities.hpp"
#include "launcher/base/io.hpp"
#include "launcher/kernel/process_status.hpp"

namespace execgate {
namespace {

constexpr uint64_t default_max_processes = 4096;

// RLIMIT_NPROC does not bind the host's root.
bool is_hosts_root() {
  if (::getuid() != 0) return false;
  const std::string map = read_file("/proc/self/uid_map", 4096).value_or("0 0 1");
  const auto fields = split(map, ' ');
  return fields.size() < 2 || (fields[0] == "0" && fields[1] == "0");
}

uint64_t count_users_threads() {
  uint64_t threads = 0;
  for (const pid_t process : all_processes()) {
    const auto status = read_process_status(process);
    if (status && status->identity.uids[0] == ::getuid()) threads += status->threads;
  }
  return threads;
}

// The hard limit too, which the sandbox cannot raise again.
bool lower_limit(__rlimit_resource resource, uint64_t most) noexcept {
  rlimit limit{};
  if (most == unlimited) return true;
  if (::getrlimit(resource, &limit) != 0) return false;
  limit = {std::min<rlim_t>(limit.rlim_cur, most), std::min<rlim_t>(limit.rlim_max, most)};
  return ::setrlimit(resource, &limit) == 0;
}

}  // namespace

Result<ResourceLimits> ResourceLimits::prepare(const Policy& policy) {
  ResourceLimits limits;
  limits.processes_ = policy.max_processes;
  limits.memory_ = policy.max_memory.value_or(unlimited);
  const uint64_t processes = policy.max_processes.value_or(unlimited);
  const bool binds_root = processes != unlimited && is_hosts_root();
  if (limits.memory_ != unlimited || binds_root) {
    auto group = ControlGroup::create(limits.memory_, processes);
    if (group) {
      limits.group_ = std::move(*group);
    } else if (binds_root) {
      return fail(
          "limits.processes binds root only through a cgroup, and {}; run as another user, with --user",
          group.error().message);
    } else {
      report(fmt::format("limits.memory holds for each process, and not for their sum: {}",
                         group.error().message));
    }
  }
  if (processes != unlimited && !limits.group_) limits.users_other_threads_ = count_users_threads();
  return limits;
}

bool ResourceLimits::apply_in_child(bool has_private_view) const noexcept {
  // The kernel counts a user's threads in each user namespace, and the private view has one to itself.
  uint64_t threads = processes_.value_or(has_private_view ? default_max_processes : unlimited);
  if (!has_private_view && threads != unlimited) threads += users_other_threads_;
  if (group_) return group_->join() && (processes_ || lower_limit(RLIMIT_NPROC, threads));
  return lower_limit(RLIMIT_NPROC, threads) && lower_limit(RLIMIT_DATA, memory_);
}

void ResourceLimits::report_kills() const {
  if (!group_ || !group_->ran_out_of_memory()) return;
  report(fmt::format("the sandbox reached its limit of {} of memory, and the kernel killed a process",
                     quantity_text(memory_, Unit::bytes)));
}

}  // namespace execgate
