#include "launcher/kernel/lineage.hpp"

#include <sys/random.h>
#include <sys/resource.h>

#include <charconv>
#include <unordered_set>

#include "launcher/base/io.hpp"

namespace execgate {
namespace {

// A tag is: bit 62, 28 random bits for the run, and 34 bits that count down, since anyone may lower a limit.
constexpr uint64_t tag_mark = uint64_t{1} << 62U;
constexpr uint64_t counter_mask = (uint64_t{1} << 34U) - 1;

bool is_tag(uint64_t limit) {
  return limit >> 62U == 1;
}
bool is_sandbox_tag(uint64_t limit) {
  return is_tag(limit) && (limit & counter_mask) != counter_mask;
}
bool in_same_run(uint64_t one, uint64_t other) {
  return (one | counter_mask) == (other | counter_mask);
}

bool set_tag(pid_t thread, uint64_t tag) {
  const rlimit limit{tag, tag};
  return ::prlimit(thread, RLIMIT_LOCKS, &limit, nullptr) == 0;
}

}  // namespace

uint64_t Lineages::tag_of(pid_t thread) {
  rlimit limit{};
  if (thread <= 0) return 0;
  if (::prlimit(thread, RLIMIT_LOCKS, nullptr, &limit) == 0) return limit.rlim_max;
  if (errno != EPERM) return 0;
  // Another user's process: slower, but open to all.
  const auto table = read_file(fmt::format("/proc/{}/limits", thread), 1U << 16U).value_or("");
  const auto words =
      split(std::string_view(table).substr(std::min(table.find("Max file locks"), table.size())), ' ');
  uint64_t tag = 0;
  if (words.size() > 4) std::from_chars(words[4].begin(), words[4].end(), tag);
  return tag;
}

Result<> Lineages::check_limit() {
  if (const uint64_t limit = tag_of(::getpid()); limit == RLIM_INFINITY || is_tag(limit)) return {};
  return fail(
      "the hard limit on file locks must be unlimited (ulimit -Hx): execgate marks processes with it");
}

Result<uint64_t> Lineages::tag_supervisor() {
  uint64_t random = 0;
  TRY(checked(::getrandom(&random, sizeof random, 0), "getrandom"));
  const uint64_t own_tag = tag_mark | (random >> 2U) | counter_mask;
  // Inside another run this changes nothing, and loading the filter then fails with the better message.
  if (!is_in_any_run(::getpid()) && !set_tag(0, own_tag)) {
    TRY(check_limit());
    return system_failure("cannot set the limit on file locks");
  }
  return own_tag;
}

Result<std::unique_ptr<Lineages>> Lineages::create() {
  std::unique_ptr<Lineages> lineages(new Lineages(TRY(tag_supervisor())));
  lineages->records_[--lineages->last_tag_] = {std::make_shared<Lineage>(Lineage{launch_standing()})};
  return lineages;
}

bool Lineages::tag_child() const noexcept {
  return set_tag(0, own_tag_ - 1);
}

LineagePtr Lineages::of(const Target& target) const {
  const auto found = records_.find(tag_of(target.thread()));
  return found == records_.end() ? std::make_shared<Lineage>() : found->second.lineage;
}

Result<> Lineages::assign(const Target& target, Lineage lineage) {
  if ((last_tag_ & counter_mask) == 0) return fail("this run has started too many programs");
  if (records_.size() >= sweep_at_) forget_unused();
  const auto access = TRY(target.gain_access());
  if (!set_tag(target.thread(), --last_tag_)) return system_failure("cannot mark the process");
  records_[last_tag_] = {std::make_shared<Lineage>(std::move(lineage))};
  return {};
}

// A scan can miss a process that is forked while it runs, so a record goes only when missed twice.
void Lineages::forget_unused() {
  const auto processes = all_processes();
  if (processes.empty()) return;
  std::unordered_set<uint64_t> used;
  for (const pid_t process : processes) used.insert(tag_of(process));
  for (auto record = records_.begin(); record != records_.end();) {
    const bool missed = !used.contains(record->first);
    record = std::exchange(record->second.missed_once, missed) && missed ? records_.erase(record)
                                                                         : std::next(record);
  }
  sweep_at_ = records_.size() + std::max<size_t>(512, 2 * processes.size());
}

bool Lineages::is_inside(pid_t thread) const {
  const uint64_t tag = tag_of(thread);
  return is_sandbox_tag(tag) && in_same_run(tag, own_tag_);
}

bool Lineages::is_in_any_run(pid_t thread) {
  return is_tag(tag_of(thread));
}

bool Lineages::share_a_sandbox(pid_t one, pid_t other) {
  if (one == other) return true;
  const uint64_t tag = tag_of(one);
  return is_sandbox_tag(tag) && in_same_run(tag, tag_of(other));
}

}  // namespace execgate
