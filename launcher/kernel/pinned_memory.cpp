#include "launcher/kernel/pinned_memory.hpp"

#include <sys/ioctl.h>

#include <charconv>

#include "launcher/base/io.hpp"

namespace execgate {
namespace {

// Linux 6.11's PROCMAP_QUERY, which is newer than the system's headers.
struct MappingQuery {
  uint64_t size = sizeof(MappingQuery);
  uint64_t wanted_flags = 2;  // writable
  uint64_t address = 0;
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t other_answers[8]{};
};
constexpr unsigned long query_mapping = _IOWR('f', 17, MappingQuery);
constexpr size_t longest_map = size_t{64} << 20U;

}  // namespace

PinnedMemory::Range PinnedMemory::writable_range(uint64_t address) const {
  MappingQuery query{.address = address};
  if (::ioctl(maps_.get(), query_mapping, &query) == 0) return {query.start, query.end};
  if (errno != ENOTTY || ::lseek(maps_.get(), 0, SEEK_SET) != 0) return {};
  const std::string map = read_all(maps_.get(), longest_map).value_or("");
  // Each line begins as "7f00-7f80 rw-p".
  for (const std::string_view line : split(map, '\n')) {
    Range range;
    const char* dash = std::from_chars(line.begin(), line.end(), range.start, 16).ptr;
    const char* space = std::from_chars(dash + 1, line.end(), range.end, 16).ptr;
    if (address >= range.start && address < range.end) return space[2] == 'w' ? range : Range{};
  }
  return {};
}

Result<> PinnedMemory::write(uint64_t address, const void* from, size_t size) {
  const auto fault = [] { return system_failure("cannot write to the caller's memory", EFAULT); };
  for (uint64_t next = address; maps_ && next - address < size; next = writable_.end) {
    if (next < writable_.start || next >= writable_.end) writable_ = writable_range(next);
    if (writable_.end == 0) return fault();
  }
  if (::pwrite(memory_->get(), from, size, static_cast<off_t>(address)) != static_cast<ssize_t>(size))
    return fault();
  return {};
}

}  // namespace execgate
