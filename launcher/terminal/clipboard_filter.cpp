#include "launcher/terminal/clipboard_filter.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <utility>

namespace execgate {
namespace {

constexpr std::string_view clipboard_command = "\x1b]52;";
constexpr std::string_view ignored_command = "\x1b]99999;";
constexpr size_t max_query_length = 32;

enum class Match { no, undecided, yes };

// A request is the command, the names of selections, and ";?".
Match match_query(std::string_view text) {
  if (clipboard_command.starts_with(text)) return Match::undecided;
  if (!text.starts_with(clipboard_command)) return Match::no;
  text = text.substr(0, max_query_length);
  const std::string_view rest =
      text.substr(std::min(text.find_first_not_of("cpqs01234567", clipboard_command.size()), text.size()));
  if (rest.starts_with(";?")) return Match::yes;
  return (rest.empty() || rest == ";") && text.size() < max_query_length ? Match::undecided : Match::no;
}

}  // namespace

std::string_view ClipboardQueryFilter::filter(std::string_view output) {
  const bool has_command = ::memmem(output.data(), output.size(), "\x1b]", 2) != nullptr;
  if (kept_.empty() && !has_command && !output.ends_with('\x1b')) return output;
  result_ = std::exchange(kept_, {}).append(output);
  for (size_t at = 0; (at = result_.find('\x1b', at)) != std::string::npos; ++at) {
    const Match match = match_query(std::string_view(result_).substr(at));
    if (match == Match::yes) result_.replace(at, clipboard_command.size(), ignored_command);
    if (match != Match::undecided) continue;
    kept_ = result_.substr(at);
    result_.resize(at);
  }
  return result_;
}

// Nothing is kept back here: an Escape at the end of the input is a key.
std::string ClipboardReplyFilter::filter(std::string_view input) {
  std::string passed;
  for (const char byte : input) {
    // Ctrl-C is the way out of a reply that never ends. A line end is not: long replies may be wrapped.
    if (byte == '\a' || byte == '\x1b' || byte == '\x9c' || byte == '\x03') in_reply_ = in_content_ = false;
    if (in_content_) continue;
    // Before the content come the names of selections, or kitty's key=value pairs.
    in_reply_ &=
        std::isalnum(static_cast<unsigned char>(byte)) != 0 || std::strchr(";:=+/_.-", byte) != nullptr;
    passed += byte;
    in_content_ = in_reply_ && byte == ';';
    recent_ += byte;
    if (recent_.size() > 8) recent_.erase(0, 1);
    for (const std::string_view start : {"\x1b]52;", "\x1b]5522;", "\23552;", "\2355522;"})
      in_reply_ |= recent_.ends_with(start);
  }
  return passed;
}

}  // namespace execgate
