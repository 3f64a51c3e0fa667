#pragma once

#include <boost/beast/core/detail/base64.hpp>
#include <string>
#include <string_view>

namespace execgate {

inline std::string to_base64(std::string_view bytes) {
  std::string text(boost::beast::detail::base64::encoded_size(bytes.size()), '\0');
  boost::beast::detail::base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

// Stops at the first character that is not base64.
inline std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  bytes.resize(boost::beast::detail::base64::decode(bytes.data(), text.data(), text.size()).first);
  return bytes;
}

}  // namespace execgate
