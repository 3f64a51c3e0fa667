#include <cstdint>
#include <cstdlib>

#include "engine/wire/executable_format.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using execgate::ExecutableFormat;
  const std::string header = ("#!" + std::string(data, data + size)).substr(0, ExecutableFormat::header_size);
  const auto shebang = ExecutableFormat::of(header).shebang;
  for (const std::string& word : shebang) {
    if (word.find_first_of(std::string_view("\n\0", 2)) != std::string::npos) std::abort();
  }
  if (!shebang.empty() && (shebang[0].empty() || shebang[0].find_first_of(" \t") != std::string::npos))
    std::abort();
  return 0;
}
