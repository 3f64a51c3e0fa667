#include "launcher/gates/preload/shim_message.hpp"

#include <cstring>
#include <utility>

namespace execgate {
namespace {

constexpr uint64_t largest_payload = uint64_t{7} << 20U;

}  // namespace

Result<> ShimMessage::feed(std::string_view bytes) {
  if (!has_header()) {
    const size_t taken =
        bytes.copy(reinterpret_cast<char*>(&header_) + received_, sizeof header_ - received_);
    received_ += taken;
    bytes.remove_prefix(taken);
    if (!has_header()) return {};
  }
  if (header_.kind >= shim_kinds || header_.thread <= 0) return fail("an unknown kind of request");
  if (bytes.size() > header_.size - (received_ - sizeof header_)) return fail("bytes after a request");
  received_ += bytes.size();
  if (!is_too_large()) payload_ += bytes;
  return {};
}

bool ShimMessage::is_too_large() const {
  return header_.size > largest_payload;
}

Result<ShimMessage::Exec> ShimMessage::as_exec() const {
  if (!payload_.ends_with('\0')) return fail("its arguments cannot be read");
  const char* next = payload_.data();
  const auto take = [&] { return std::string(std::exchange(next, next + std::strlen(next) + 1)); };
  Exec exec{take(), {}, {}};
  while (next != payload_.data() + payload_.size()) {
    (exec.argv.size() < header_.argument_count ? exec.argv : exec.environment).push_back(take());
  }
  if (exec.argv.size() != header_.argument_count) return fail("its arguments cannot be read");
  if (exec.argv.empty()) exec.argv.emplace_back();  // as the kernel does
  return exec;
}

std::string encode_shim_reply(ShimOutcome outcome, int error, std::string_view payload) {
  const ShimReply reply{outcome, error, static_cast<uint32_t>(payload.size())};
  return std::string(reinterpret_cast<const char*>(&reply), sizeof reply).append(payload);
}

Environment without_shim(Words entries) {
  Environment environment(std::move(entries));
  const std::string preloaded(environment.get(SHIM_PRELOAD_VARIABLE).value_or(""));
  environment.unset(SHIM_VARIABLE);
  environment.unset(SHIM_PRELOAD_VARIABLE);
  Words others;
  for (const auto part : split(preloaded, ':')) {
    // Spaces separate libraries too.
    Words kept;
    const auto libraries = split(part, ' ');
    for (const auto library : libraries) {
      if (base_name(library) != shim_library_name) kept.emplace_back(library);
    }
    if (!kept.empty())
      others.push_back(kept.size() == libraries.size() ? std::string(part) : join(kept, " "));
  }
  if (!others.empty()) environment.set(SHIM_PRELOAD_VARIABLE, join(others, ":"));
  return environment;
}

std::string shim_variables(const Environment& environment, std::string_view library,
                           std::string_view address) {
  const auto others = environment.get(SHIM_PRELOAD_VARIABLE);
  return fmt::format("{}={}{}{}{}{}={}", SHIM_PRELOAD_VARIABLE, library, others ? ":" : "",
                     others.value_or(""), '\0', SHIM_VARIABLE, address);
}

}  // namespace execgate
