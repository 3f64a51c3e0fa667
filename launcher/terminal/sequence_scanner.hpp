#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace execgate {

// Splits what goes to or comes from a terminal into text and escape sequences, wherever reads cut it.
class SequenceScanner {
 public:
  struct Piece {
    bool is_sequence;
    std::string_view bytes;  // valid until the next call; a sequence that spans reads is cut at `max_length`
  };
  static constexpr size_t max_length = 4096;

  // Takes the next piece off the front of `input`. Nothing once that is used up.
  std::optional<Piece> next(std::string_view& input);
  // The start of a sequence whose end has not come yet.
  std::string_view unfinished() const { return state_ == State::text ? std::string_view() : begun_; }

 private:
  enum class State { text, escape, intermediate, control, single_shift, string, string_escape };
  void advance(char byte);

  State state_ = State::text;
  std::string begun_;
};

}  // namespace execgate
