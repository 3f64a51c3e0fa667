#include "launcher/gates/preload/shim_lineages.hpp"

#include <sys/random.h>

#include <charconv>
#include <csignal>

#include "launcher/gates/preload/strays.hpp"
#include "shim/protocol.h"

namespace execgate {
namespace {

constexpr size_t execs_between_sweeps = 8192;

}  // namespace

Result<std::unique_ptr<ShimLineages>> ShimLineages::create() {
  std::array<uint64_t, 2> random{};
  TRY(checked(::getrandom(random.data(), sizeof random, 0), "getrandom"));
  // Where the host has the limit, the sandbox inherits the tag, and no control socket takes its answers.
  return std::make_unique<ShimLineages>(
      tag_supervisor().value_or(0),
      fmt::format("{:016x}{:016x}", random[0], random[1]).substr(0, secret_size));
}

std::string ShimLineages::issue(Lineage lineage) {
  if (issued_.size() >= next_sweep_) forget_ended();
  issued_[++last_number_] = {std::make_shared<Lineage>(std::move(lineage))};
  return fmt::format("{}{:0{}x}", secret_, last_number_, shim_token_size - secret_size);
}

LineagePtr ShimLineages::redeem(std::string_view token) {
  if (!token.starts_with(secret_)) return nullptr;
  uint64_t number = 0;
  std::from_chars(token.begin() + secret_size, token.end(), number, 16);
  const auto found = issued_.find(number);
  if (found == issued_.end()) return std::make_shared<Lineage>();
  found->second.used = true;
  return found->second.lineage;
}

// A fork that outlives its parent keeps the record for as long as it goes on using it.
void ShimLineages::forget_ended() {
  for (auto record = issued_.begin(); record != issued_.end();) {
    const bool idle = !std::exchange(record->second.used, false);
    const bool ended = idle && ::kill(record->second.lineage->process, 0) != 0 && errno == ESRCH;
    record = ended ? issued_.erase(record) : std::next(record);
  }
  next_sweep_ = issued_.size() + execs_between_sweeps;
}

LineagePtr ShimLineages::of(const Target& target) const {
  return target.thread() == served_.first ? served_.second : std::make_shared<Lineage>();
}

bool ShimLineages::is_inside(pid_t thread) const {
  constexpr int deepest = 4096;
  if (is_stray(thread, secret_)) return true;
  for (int depth = 0; thread > 0 && depth < deepest; ++depth) {
    thread = read_process_status(thread).value_or(ProcessStatus{}).parent;
    if (thread == ::getpid()) return true;
  }
  return false;
}

}  // namespace execgate
