#pragma once

#include <string>
#include <string_view>

// A program can ask the terminal for the clipboard (OSC 52, and kitty's 5522). Setting it stays possible.
namespace execgate {

// Turns the sandbox's plain requests into a sequence that terminals ignore, so that none asks its user.
class ClipboardQueryFilter {
 public:
  // The result lasts until the next call. What may be the start of a request is kept back for that.
  std::string_view filter(std::string_view output);
  std::string_view kept_back() const { return kept_; }

 private:
  std::string kept_;
  std::string result_;
};

// Empties the terminal's replies. This is the wall, since a request can be spelled in many ways, and can
// reach the terminal by other ways too: through a pipeline, or in a file that is shown.
class ClipboardReplyFilter {
 public:
  std::string filter(std::string_view input);

 private:
  std::string recent_;
  bool in_reply_ = false;
  bool in_content_ = false;
};

}  // namespace execgate
