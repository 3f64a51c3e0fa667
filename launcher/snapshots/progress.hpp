#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "engine/base/result.hpp"

namespace execgate {

struct Progress {
  std::atomic<uint64_t> files = 0;
  std::atomic<uint64_t> bytes = 0;
  std::atomic<bool> is_cancelled = false;

  // "execgate: ACTIVITY: 12 files, 3 MiB" is made of this.
  std::string text(std::string_view activity) const;
};

// Does `work` in a thread. Past a second, it shows the progress on stderr, and cancels at a blocked signal
// that asks execgate to end.
Result<> with_progress(std::string_view activity, const std::function<Result<>(Progress&)>& work);

}  // namespace execgate
