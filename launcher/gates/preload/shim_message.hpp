#pragma once

#include "engine/base/environment.hpp"
#include "engine/base/result.hpp"
#include "shim/protocol.h"

namespace execgate {

// A request of the shim's, gathered as its bytes arrive.
class ShimMessage {
 public:
  // An error where the bytes are no request.
  Result<> feed(std::string_view bytes);
  bool has_header() const { return received_ >= sizeof header_; }
  bool is_complete() const { return has_header() && received_ - sizeof header_ == header_.size; }
  // Larger than any exec that the kernel takes. The payload is then dropped.
  bool is_too_large() const;

  const ShimRequest& header() const { return header_; }
  std::string_view token() const { return {header_.token, sizeof header_.token}; }
  const std::string& payload() const { return payload_; }

  struct Exec {
    std::string path;
    Words argv;
    Words environment;
  };
  Result<Exec> as_exec() const;

 private:
  ShimRequest header_{};
  uint64_t received_ = 0;
  std::string payload_;
};

std::string encode_shim_reply(ShimOutcome outcome, int error, std::string_view payload);

constexpr std::string_view shim_library_name = "execgate-shim" SHIM_LIBRARY_SUFFIX;

// Leaves an environment as the caller meant it, without what the shim of this or an outer run has added.
Environment without_shim(Words entries);
// The payload that lets an exec proceed. `environment` is without_shim().
std::string shim_variables(const Environment& environment, std::string_view library,
                           std::string_view address);

}  // namespace execgate
