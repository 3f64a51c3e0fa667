#pragma once

#include "engine/base/text.hpp"

namespace execgate {

// As it is sent in a form or a query.
std::string form_encoded(std::string_view text);

// Overwrites secrets in a stream with as many asterisks, wherever the stream's pieces end.
class SecretMask {
 public:
  // As it is, escaped for JSON or a URL, and inside base64, which is how Basic authentication sends it.
  void add(std::string_view secret);

  // Masks `text`, and returns how much of it may go out. The rest could be the start of a secret: it must
  // start the next text, unless the stream ends.
  size_t apply(std::string& text) const;

 private:
  Words forms_;
};

}  // namespace execgate
