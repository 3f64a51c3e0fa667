#include "engine/wire/git_config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "engine/base/byte_order_mark.hpp"

namespace execgate {
namespace {

constexpr std::string_view git_blanks = " \t\r";

void skip_any(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

std::string take_lower_case_name(std::string_view& text) {
  std::string name;
  for (; !text.empty() &&
         (std::isalnum(static_cast<unsigned char>(text[0])) != 0 || text[0] == '-' || text[0] == '.');
       text.remove_prefix(1)) {
    name += static_cast<char>(std::tolower(text[0]));
  }
  return name;
}

// Up to the end of the header.
std::string take_subsection(std::string_view& text) {
  skip_any(text, git_blanks);
  size_t end = 0;
  for (bool quoted = false; end < text.size() && text[end] != '\n' && (quoted || text[end] != ']'); ++end) {
    if (text[end] == '"') quoted = !quoted;
    if (text[end] == '\\') ++end;
  }
  std::string subsection(text.substr(0, end));
  text.remove_prefix(std::min(end + 1, text.size()));
  return subsection;
}

// Up to a comment or the end of the line.
std::string take_git_value(std::string_view& text) {
  skip_any(text, git_blanks);
  std::string value;
  size_t kept = 0;  // without the blanks at the end
  for (bool quoted = false; !text.empty() && text[0] != '\n'; text.remove_prefix(1)) {
    const char c = text[0];
    if (!quoted && (c == '#' || c == ';')) break;
    if (c == '"') {
      quoted = !quoted;
    } else if (c == '\\' && text.size() > 1) {
      text.remove_prefix(text.substr(1).starts_with("\r\n") ? 2 : 1);
      if (text[0] != '\n') value += text[0] == 'n' ? '\n' : text[0] == 't' ? '\t' : text[0];
    } else {
      value += c;
    }
    if (quoted || git_blanks.find(c) == std::string_view::npos) kept = value.size();
  }
  return value.substr(0, kept);
}

}  // namespace

std::vector<GitSetting> parse_git_config(std::string_view text) {
  text = without_byte_order_mark(text);
  std::vector<GitSetting> settings;
  GitSetting next;
  for (skip_any(text, " \t\r\n"); !text.empty(); skip_any(text, " \t\r\n")) {
    if (text[0] == '[') {
      text.remove_prefix(1);
      next.section = take_lower_case_name(text);
      next.subsection = take_subsection(text);
      continue;
    }
    next.key = take_lower_case_name(text);
    skip_any(text, git_blanks);
    next.value = "true";
    if (text.starts_with('=')) next.value = take_git_value(text = text.substr(1));
    if (!next.key.empty()) settings.push_back(next);
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
  return settings;
}

std::string format_git_setting(const GitSetting& setting) {
  std::string value;
  for (const char c : setting.value) {
    if (c == '"' || c == '\\' || c == '\n') value += '\\';
    value += c == '\n' ? 'n' : c;
  }
  return fmt::format("[{}{}{}]\n\t{} = \"{}\"\n", setting.section, setting.subsection.empty() ? "" : " ",
                     setting.subsection, setting.key, value);
}

}  // namespace execgate
