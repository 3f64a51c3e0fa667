#include "launcher/gates/preload/strays.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <set>
#include <thread>

#include "launcher/base/io.hpp"
#include "launcher/kernel/process_status.hpp"
#include "shim/protocol.h"

namespace execgate {
namespace {

constexpr size_t largest_environment = size_t{8} << 20U;
constexpr std::chrono::milliseconds time_between_rounds(20);
constexpr int rounds_before_kill = 100;
constexpr int empty_scans_to_finish = 3;
constexpr int max_rounds = 200;

}  // namespace

bool adopts_orphans() {
  int adopts = 0;
  return ::getpid() == 1 || (::prctl(PR_GET_CHILD_SUBREAPER, &adopts) == 0 && adopts != 0);
}

bool is_stray(pid_t process, std::string_view secret) {
  if (adopts_orphans()) return false;
  const auto environment = read_file(fmt::format("/proc/{}/environ", process), largest_environment);
  return environment && environment->find(fmt::format("{}={}", SHIM_VARIABLE, secret)) != std::string::npos;
}

void end_strays(std::string_view secret) {
  std::set<pid_t> warned;
  for (int round = 0, empty_scans = 0; round < max_rounds && !adopts_orphans(); ++round) {
    auto strays = all_processes();
    std::erase_if(strays, [&](pid_t process) { return !is_stray(process, secret); });
    // A process in the middle of an exec shows no environment, so one empty scan proves nothing.
    empty_scans = strays.empty() ? empty_scans + 1 : 0;
    if (empty_scans == empty_scans_to_finish) return;
    for (const pid_t process : strays) {
      if (warned.insert(process).second) ::kill(process, SIGTERM);
      if (round >= rounds_before_kill) ::kill(process, SIGKILL);
    }
    std::this_thread::sleep_for(time_between_rounds);
  }
}

}  // namespace execgate
