#include <cstdint>
#include <cstdlib>

#include "engine/wire/git_config.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace execgate;
  for (GitSetting setting : parse_git_config(std::string(data, data + size))) {
    // No value may break out of its line and become a setting of its own.
    setting.subsection.clear();
    if (parse_git_config(format_git_setting(setting)) != std::vector{setting}) std::abort();
  }
  return 0;
}
