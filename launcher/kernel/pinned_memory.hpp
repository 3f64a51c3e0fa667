#pragma once

#include <memory>

#include "launcher/base/fd.hpp"

namespace execgate {

// One process's memory, through its /proc entries, which stay tied to it whoever has its id later.
class PinnedMemory {
 public:
  // Without `maps`, a write ignores the protection of pages.
  PinnedMemory(std::shared_ptr<const Fd> memory, Fd maps)
      : memory_(std::move(memory)), maps_(std::move(maps)) {}

  // EFAULT where the process itself could not write.
  Result<> write(uint64_t address, const void* from, size_t size);

 private:
  struct Range {
    uint64_t start = 0;
    uint64_t end = 0;
  };
  // The mapping around an address. Empty where there is no writable one.
  Range writable_range(uint64_t address) const;

  std::shared_ptr<const Fd> memory_;
  Fd maps_;
  Range writable_;
};

}  // namespace execgate
