#include "launcher/snapshots/progress.hpp"

#include <future>

#include "launcher/base/ending_signals.hpp"
#include "launcher/base/io.hpp"

namespace execgate {

std::string Progress::text(std::string_view activity) const {
  return fmt::format("{}: {} files, {} MiB so far", activity, files.load(), bytes.load() >> 20U);
}

Result<> with_progress(std::string_view activity, const std::function<Result<>(Progress&)>& work) {
  using namespace std::chrono_literals;
  Progress progress;
  // It is deferred where no thread can be had.
  auto done = std::async(std::launch::async | std::launch::deferred, [&] { return work(progress); });
  if (done.wait_for(1s) != std::future_status::timeout) return done.get();
  const bool redraws = ::isatty(STDERR_FILENO) == 1;
  const auto draw = [](const std::string& line) { std::ignore = write_within(STDERR_FILENO, line, 200); };
  int round = 0;
  do {
    if (is_ending_signal_pending()) progress.is_cancelled = true;
    if (redraws) draw(fmt::format("\rexecgate: {}\x1b[K", progress.text(activity)));
    if (!redraws && round++ % 50 == 0) report(progress.text(activity));
  } while (done.wait_for(200ms) == std::future_status::timeout);
  if (redraws) draw("\r\x1b[K");
  return done.get();
}

}  // namespace execgate
