#include "launcher/terminal/sequence_scanner.hpp"

namespace execgate {

std::optional<SequenceScanner::Piece> SequenceScanner::next(std::string_view& input) {
  if (input.empty()) return std::nullopt;
  const auto take = [&](size_t length) {
    const std::string_view taken = input.substr(0, length);
    input.remove_prefix(taken.size());
    return taken;
  };
  size_t length = 0;
  if (state_ == State::text) {
    if (input.front() != '\x1b') return Piece{false, take(input.find('\x1b'))};
    begun_.clear();
    state_ = State::escape;
    length = 1;
  }
  while (length < input.size() && state_ != State::text) {
    const bool in_string = state_ == State::string || state_ == State::string_escape;
    if (!in_string && static_cast<unsigned char>(input[length]) < ' ') {
      state_ = State::text;  // a control character breaks the sequence off, and is no part of it
    } else {
      advance(input[length++]);
    }
  }
  const std::string_view part = take(length);
  if (state_ == State::text && begun_.empty()) return Piece{true, part};
  begun_.append(part.substr(0, max_length - begun_.size()));
  return state_ == State::text ? std::optional(Piece{true, begun_}) : std::nullopt;
}

void SequenceScanner::advance(char byte) {
  const bool is_intermediate = byte >= ' ' && byte <= '/';
  switch (state_) {
    case State::string_escape:  // anything but the terminator starts a sequence of its own
    case State::escape:
      state_ = byte == '['                                                      ? State::control
               : byte == 'O'                                                    ? State::single_shift
               : std::string_view("]PX^_").find(byte) != std::string_view::npos ? State::string
               : is_intermediate                                                ? State::intermediate
                                                                                : State::text;
      break;
    case State::intermediate:
      if (!is_intermediate) state_ = State::text;
      break;
    case State::control:
      if (byte < ' ' || byte > '?') state_ = State::text;
      break;
    case State::string:
      if (byte == '\x1b') state_ = State::string_escape;
      if (byte == '\a' || byte == '\x18') state_ = State::text;
      break;
    default:
      state_ = State::text;
  }
}

}  // namespace execgate
