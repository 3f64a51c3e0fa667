#include "launcher/relay/program/supervisor.hpp"

#include <algorithm>

#include "launcher/base/descriptor_passing.hpp"

namespace execgate::relay {

// A report that is lost would leave a connection waiting. Ending resets them all.
void Supervisor::tell(const Report& report) {
  if (!send_with_descriptors(socket, encode(report))) ::_exit(1);
}

void Supervisor::ask(uint64_t job, const Report& question, OnVerdict on_verdict) {
  questions_[job] = std::move(on_verdict);
  tell(question);
}

void Supervisor::take(const Verdict& verdict, Fd attached) {
  attached_ = std::move(attached);
  if (const auto question = questions_.extract(verdict.job)) question.mapped()(verdict);
  attached_.reset();
}

void Job::report_closed() {
  constexpr ptrdiff_t max_a_message = 4096;
  while (!closed_.empty()) {
    const auto first = closed_.end() - std::min(std::ssize(closed_), max_a_message);
    Supervisor::tell(Closed{{first, closed_.end()}});
    closed_.erase(first, closed_.end());
  }
}

}  // namespace execgate::relay
