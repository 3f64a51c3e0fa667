#pragma once

#include <cstdint>
#include <string_view>

namespace execgate {

// Reads big-endian fields. Past the end it yields zeros and empty text, and remembers that it overran.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(size_t size) {
    if (size > rest_.size()) {
      overran_ = true;
      return rest_ = {};
    }
    const auto taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  uint32_t number(size_t size) {
    uint32_t value = 0;
    for (const char byte : take(size)) value = value << 8U | static_cast<uint8_t>(byte);
    return value;
  }
  // Bytes that follow their own length.
  std::string_view counted(size_t length_size) { return take(number(length_size)); }

  std::string_view rest() const { return rest_; }
  bool overran() const { return overran_; }

 private:
  std::string_view rest_;
  bool overran_ = false;
};

}  // namespace execgate
