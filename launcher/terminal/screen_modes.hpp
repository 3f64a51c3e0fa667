#pragma once

#include <array>
#include <map>

#include "engine/base/text.hpp"
#include "launcher/terminal/sequence_scanner.hpp"

namespace execgate {

// Follows the modes that a program's output sets, so that the terminal can be taken from it and given back.
class ScreenModes {
 public:
  void observe(std::string_view output);

  // Output that undoes the program's modes, and output that brings them back. Empty for a plain program.
  std::string leave() const;
  std::string reenter() const;
  // Output that shows `text` even where the program stopped in the middle of a sequence.
  std::string interject(std::string_view text) const;

  // What such a program has drawn is lost by leaving.
  bool on_alternate_screen() const { return alternate_ != 0; }

 private:
  void observe_sequence(std::string_view sequence);
  void observe_mode(int mode, bool on);
  void observe_keyboard(char operation, std::string_view parameters);
  std::string_view unfinished() const;

  SequenceScanner scanner_;
  std::string partial_character_;
  std::map<int, bool> changed_;          // DEC private modes that differ from a shell's
  int alternate_ = 0;                    // the mode by which the alternate screen was entered
  std::array<Words, 2> keyboard_flags_;  // kitty's stacks, of the main and the alternate screen
  std::string other_keys_;               // xterm's modifyOtherKeys
  std::string scroll_region_;
  bool application_keypad_ = false;
};

}  // namespace execgate
