#pragma once

#include "engine/base/text.hpp"

namespace execgate {

// Overwrites secrets in a stream with as many asterisks, wherever the stream's pieces end.
class SecretMask {
 public:
  // As it is, and as it reads inside base64, which is how Basic authentication sends it.
  void add(std::string_view secret);

  // Masks `text`, and returns how much of it may go out. The rest could be the start of a secret: it must
  // start the next text, unless the stream ends.
  size_t apply(std::string& text) const;

 private:
  Words forms_;
};

}  // namespace execgate
