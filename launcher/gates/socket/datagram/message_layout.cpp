#include "launcher/gates/socket/datagram/message_layout.hpp"

#include <sys/uio.h>

namespace execgate {
namespace {

// Each member of msghdr, and mmsghdr's length after it, takes one word in 32-bit and 64-bit programs alike.
namespace field {
enum : size_t { name, name_size, pieces, piece_count, control, control_size, flags, length, count };
}

Result<std::vector<uint64_t>> read_words(const Target& target, uint64_t address, size_t count, size_t word) {
  std::string bytes(count * word, '\0');
  if (count > 0) TRY(target.read(address, bytes.data(), bytes.size()));
  std::vector<uint64_t> words(count);
  for (size_t i = 0; i < count; ++i) std::memcpy(&words[i], &bytes[i * word], word);
  return words;
}

}  // namespace

int MessageLayout::flags_of(const SocketCall& call) {
  return call.int_arg(call.name == "sendmsg" || call.name == "recvmsg" ? 2 : 3);
}

Result<MessageLayout> MessageLayout::of(const SocketCall& call, size_t index) {
  MessageLayout layout;
  layout.word_ = call.call->pointer_size();
  if (call.name.find("msg") == std::string_view::npos) {
    layout.pieces_ = {{call.args[1], call.args[2]}};
    layout.name_ = call.args[4];
    layout.name_size_ = call.args[5];
    return layout;
  }
  layout.is_batch_ = call.name.find("mmsg") != std::string_view::npos;
  layout.header_ = call.args[1] + index * field::count * layout.word_;
  TRY(layout.read_header(call.target()));
  return layout;
}

Result<> MessageLayout::read_header(const Target& target) {
  const auto header = TRY(read_words(target, header_, field::flags, word_));
  if (header[field::piece_count] > UIO_MAXIOV) return system_failure("message", EMSGSIZE);
  const auto words = TRY(read_words(target, header[field::pieces], 2 * header[field::piece_count], word_));
  for (size_t i = 0; i < words.size(); i += 2) pieces_.push_back({words[i], words[i + 1]});
  name_ = header[field::name];
  name_size_ = static_cast<uint32_t>(header[field::name_size]);
  control_size_ = header[field::control_size];
  return {};
}

Result<Datagram> MessageLayout::read(const Target& target, size_t longest) const {
  Datagram datagram;
  if (name_ != 0 && name_size_ != 0) {
    datagram.address = TRY(SocketAddress::read(target, name_, static_cast<int>(name_size_)));
  }
  for (const auto& [address, size] : pieces_) {
    const size_t start = datagram.bytes.size();
    if (size > longest - start) return system_failure("message", EMSGSIZE);
    datagram.bytes.resize(start + size);
    if (size > 0) TRY(target.read(address, &datagram.bytes[start], size));
  }
  return datagram;
}

Result<size_t> MessageLayout::write(const Target& target, const Datagram& datagram) const {
  std::string_view rest = datagram.bytes;
  for (const auto& [address, size] : pieces_) {
    const auto part = rest.substr(0, size);
    if (!part.empty()) TRY(target.write(address, part.data(), part.size()));
    rest.remove_prefix(part.size());
  }
  if (name_ != 0) {
    TRY(datagram.address.write(target, name_,
                               header_ != 0 ? header_ + field::name_size * word_ : name_size_));
  }
  if (header_ != 0) {
    const uint64_t no_control = 0;
    const int result_flags = rest.empty() ? 0 : MSG_TRUNC;
    TRY(target.write(header_ + field::control_size * word_, &no_control, word_));
    TRY(target.write(header_ + field::flags * word_, &result_flags, sizeof result_flags));
  }
  return datagram.bytes.size() - rest.size();
}

Result<> MessageLayout::write_length(const Target& target, size_t size) const {
  const auto value = static_cast<uint32_t>(size);
  return is_batch_ ? target.write(header_ + field::length * word_, &value, sizeof value) : Result<>{};
}

}  // namespace execgate
