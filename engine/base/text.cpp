#include "engine/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <nlohmann/json.hpp>

namespace execgate {
namespace {

bool is_visible(char32_t point) {
  static constexpr std::pair<char32_t, char32_t> hidden[] = {
      {0x00, 0x1f},     {0x7f, 0xa0},     {0xad, 0xad},     {0x34f, 0x34f},    {0x61c, 0x61c},
      {0x115f, 0x1160}, {0x180e, 0x180e}, {0x2000, 0x200f}, {0x2028, 0x202f},  {0x205f, 0x206f},
      {0x3164, 0x3164}, {0xfeff, 0xfeff}, {0xfff9, 0xfffb}, {0xe0000, 0xe0fff}};
  return std::ranges::none_of(hidden,
                              [&](auto range) { return point >= range.first && point <= range.second; });
}

bool is_plain_ascii(char c) {
  return c >= ' ' && c <= '~';
}

// `also_escaped` holds the visible characters that get a backslash too.
std::string escaped(std::string_view text, std::string_view also_escaped) {
  namespace utf = boost::locale::utf;
  std::string out;
  for (const char *at = text.data(), *end = at + text.size(); at != end;) {
    const char* start = at;
    const char32_t point = utf::utf_traits<char>::decode(at, end);
    if (point != utf::illegal && point != utf::incomplete && is_visible(point)) {
      if (also_escaped.find(*start) != std::string_view::npos) out += '\\';
      out.append(start, at);
      continue;
    }
    at = start + 1;
    if (*start == '\n') {
      out += "\\n";
    } else if (*start == '\t') {
      out += "\\t";
    } else {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(*start));
    }
  }
  return out;
}

bool needs_no_quotes(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
         std::string_view("_-./:=@%+,").find(c) != std::string_view::npos;
}

}  // namespace

std::string printable(std::string_view text) {
  return std::ranges::all_of(text, is_plain_ascii) ? std::string(text) : escaped(text, "");
}

std::string shell_quoted(std::string_view word) {
  if (!word.empty() && std::ranges::all_of(word, needs_no_quotes)) return std::string(word);
  if (printable(word) != word) return "$'" + escaped(word, "\\'") + "'";
  std::string out = "'";
  for (const char c : word) out += c == '\'' ? std::string_view("'\\''") : std::string_view(&c, 1);
  return out + "'";
}

std::string shell_line(std::span<const std::string> words) {
  std::string line;
  for (const auto& word : words) line.append(line.empty() ? "" : " ").append(shell_quoted(word));
  return line;
}

std::string json_string(std::string_view text) {
  // Every audit line passes through here, and most of its strings need no escape.
  if (std::ranges::all_of(text, [](char c) { return is_plain_ascii(c) && c != '"' && c != '\\'; })) {
    return std::string("\"").append(text).append("\"");
  }
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string json_strings(std::span<const std::string> texts) {
  std::string out = "[";
  for (const auto& text : texts) out.append(out.size() > 1 ? "," : "").append(json_string(text));
  return out + "]";
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string out;
  for (const auto& part : parts) out.append(&part == parts.data() ? "" : separator).append(part);
  return out;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  pieces.reserve(8);
  while (!text.empty()) {
    const size_t length = std::min(text.find(separator), text.size());
    if (length > 0) pieces.push_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return pieces;
}

std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string_view folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/');
}

}  // namespace execgate
