#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace execgate {

using Words = std::vector<std::string>;

// Makes untrusted bytes safe for a terminal: control characters, invisible and direction-changing
// code points, and invalid UTF-8 become backslash escapes.
std::string printable(std::string_view text);

// One word, or a whole line, as a shell would read it back. The result is always printable.
std::string shell_quoted(std::string_view word);
std::string shell_line(std::span<const std::string> words);

// JSON text for a string or a list of strings. Invalid UTF-8 becomes U+FFFD.
std::string json_string(std::string_view text);
std::string json_strings(std::span<const std::string> texts);

std::string join(std::span<const std::string> parts, std::string_view separator);
// The non-empty pieces between separators.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string_view base_name(std::string_view path);
std::string_view folder_of(std::string_view path);
// Whether a clean absolute path is the folder or lies below it.
bool is_within(std::string_view path, std::string_view folder);

}  // namespace execgate
