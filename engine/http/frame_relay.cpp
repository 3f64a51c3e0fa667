#include "engine/http/frame_relay.hpp"

#include <algorithm>
#include <optional>

namespace execgate {
namespace {

constexpr unsigned final_frame_bit = 0x80;
constexpr unsigned opcode_bits = 0x0f;

struct FrameHeader {
  size_t size;
  uint64_t payload_size;
};

// RFC 6455, section 5.2. Nothing while it is incomplete.
std::optional<FrameHeader> read_frame_header(std::string_view bytes) {
  if (bytes.size() < 2) return std::nullopt;
  const unsigned second = static_cast<unsigned char>(bytes[1]);
  const unsigned length = second & 0x7fU;
  const size_t length_bytes = length == 127 ? 8 : length == 126 ? 2 : 0;
  FrameHeader header{2 + length_bytes + (second == length ? 0 : 4), length_bytes == 0 ? length : 0};
  if (bytes.size() < header.size) return std::nullopt;
  for (const unsigned char byte : bytes.substr(2, length_bytes))
    header.payload_size = header.payload_size << 8U | byte;
  return header;
}

void append_frame_header(std::string& out, unsigned flags, uint64_t size) {
  const unsigned length_bytes = size < 126 ? 0 : size <= UINT16_MAX ? 2 : 8;
  out += static_cast<char>(flags);
  out += static_cast<char>(length_bytes == 0 ? size : length_bytes == 2 ? 126 : 127);
  for (unsigned left = length_bytes; left > 0; --left) out += static_cast<char>(size >> (8 * (left - 1)));
}

}  // namespace

void FrameRelay::relay(std::string_view& input, const SecretMask& mask, std::string& out) {
  while (!input.empty()) {
    if (bytes_left_ == 0) {
      const auto header = read_frame_header(input);
      if (!header) return;
      flags_ = static_cast<unsigned char>(input.front());
      is_fragment_ = (flags_ & final_frame_bit) == 0 || (flags_ & opcode_bits) == 0;
      if (!is_fragment_) out += input.substr(0, header->size);
      input.remove_prefix(header->size);
      bytes_left_ = header->payload_size;
    }
    std::string& payload = is_fragment_ ? held_of_fragments_ : held_of_whole_;
    const size_t taken = std::min<uint64_t>(bytes_left_, input.size());
    payload += input.substr(0, taken);
    input.remove_prefix(taken);
    bytes_left_ -= taken;

    const bool ends_message = bytes_left_ == 0 && (flags_ & final_frame_bit) != 0;
    const size_t safe = mask.apply(payload);
    const size_t size = ends_message ? payload.size() : safe;
    // A secret may span fragments, so they are cut anew, where the mask allows.
    if (is_fragment_) {
      append_frame_header(out, ends_message ? flags_ : flags_ & ~final_frame_bit, size);
      flags_ &= final_frame_bit;
    }
    out.append(payload, 0, size);
    payload.erase(0, size);
  }
}

}  // namespace execgate
