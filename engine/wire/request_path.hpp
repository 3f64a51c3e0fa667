#pragma once

#include "engine/base/result.hpp"
#include "engine/base/text.hpp"

namespace execgate {

// The path of an HTTP request, in the form in which it is judged and then sent.
struct RequestPath {
  // Without dot segments, repeated slashes and needless escapes.
  std::string text;
  // Decoded, as the standard reads them; and as servers do that take %2F for a slash and drop ;parameters.
  Words segments, lenient_segments;

  // An error for a path that servers read in yet other ways.
  static Result<RequestPath> parse(std::string_view path);
};

}  // namespace execgate
