#include <cstdint>
#include <cstdlib>

#include "engine/wire/executable_format.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace execgate;
  const std::string file(data, data + size);
  const ReadAt read = [whole = reader_of(file)](uint64_t offset, size_t wanted) {
    // No field may make the supervisor allocate more than a full table of segments.
    if (wanted > size_t{4} << 20U) std::abort();
    return whole(offset, wanted);
  };
  const auto linkage = ElfLinkage::of(read);
  if (is_dynamic_loader(read) && linkage && linkage->is_static) std::abort();
  return 0;
}
