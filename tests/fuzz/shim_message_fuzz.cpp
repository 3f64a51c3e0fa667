#include <cstdlib>

#include "launcher/gates/preload/shim_message.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace execgate;
  if (size < 2) return 0;
  const size_t step = data[0] + 1U;
  std::string bytes(reinterpret_cast<const char*>(data) + 2, size - 2);
  // Half of the inputs get a header that fits them, which mutation alone would rarely keep.
  if (data[1] % 2 == 0) {
    const ShimRequest header{{}, bytes.size(), 0, 0, 1, shim_exec, 0, 0, data[1] / 2U, 0};
    bytes.insert(0, reinterpret_cast<const char*>(&header), sizeof header);
  }

  ShimMessage whole;
  ShimMessage pieces;
  bool accepted = true;
  for (size_t at = 0; accepted && at < bytes.size(); at += step) {
    accepted = pieces.feed(std::string_view(bytes).substr(at, step)).has_value();
  }
  if (whole.feed(bytes).has_value() != accepted) std::abort();
  if (!accepted || !whole.is_complete()) return 0;
  if (!pieces.is_complete() || pieces.payload() != whole.payload()) std::abort();

  const auto exec = whole.as_exec();
  if (!exec) return 0;
  if (exec->argv.size() != std::max(whole.header().argument_count, 1U)) std::abort();
  // What the shim adds for one exec must not be judged as the caller's at the next.
  const Environment meant = without_shim(exec->environment);
  Words next = meant.entries();
  std::erase_if(next, [](const auto& entry) { return Environment::name_of(entry) == SHIM_PRELOAD_VARIABLE; });
  const std::string added = shim_variables(meant, fmt::format("/run/{}", shim_library_name), "address");
  for (const auto entry : split(added, '\0')) next.emplace_back(entry);
  if (without_shim(next).entries() != meant.entries()) std::abort();
  return 0;
}
