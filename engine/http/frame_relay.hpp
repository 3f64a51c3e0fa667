#pragma once

#include <cstdint>

#include "engine/http/secret_mask.hpp"

namespace execgate {

// Masks the WebSocket frames that a server sends.
class FrameRelay {
 public:
  // Removes from `input` what it used; the caller keeps the rest and offers it again with more.
  void relay(std::string_view& input, const SecretMask& mask, std::string& out);

 private:
  uint64_t bytes_left_ = 0;
  unsigned flags_ = 0;  // the frame's first byte
  bool is_fragment_ = false;
  // What the mask holds back. A whole frame, such as a ping, may come between two fragments.
  std::string held_of_whole_, held_of_fragments_;
};

}  // namespace execgate
