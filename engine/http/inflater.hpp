#pragma once

#include <memory>

#include "engine/base/result.hpp"

struct z_stream_s;

namespace execgate {

// Decodes a body in HTTP's gzip or deflate coding.
class Inflater {
 public:
  Inflater();
  ~Inflater();

  // Appends what `bytes` stand for, which is at most about a thousand times as much.
  Result<> add(std::string_view bytes, std::string& out);
  bool is_whole() const { return is_whole_; }

 private:
  std::unique_ptr<z_stream_s> stream_;
  bool is_whole_ = true;
};

}  // namespace execgate
