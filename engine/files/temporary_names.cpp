#include "engine/files/temporary_names.hpp"

#include <algorithm>
#include <cctype>

#include "engine/base/text.hpp"

namespace execgate {
namespace {

constexpr size_t shortest_random_part = 6;

bool is_random_part(std::string_view text) {
  return text.size() >= shortest_random_part &&
         std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

// A process id, a time, a hash or a UUID. A file type is none of these.
bool is_serial(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef-_") == std::string_view::npos &&
         text.find_first_of("0123456789") != std::string_view::npos;
}

// GNU patch's "oX3f9Qa", and not a word such as "options".
bool is_patch_draft(std::string_view type) {
  return type.size() == shortest_random_part + 1 && type.starts_with('o') && is_random_part(type) &&
         std::ranges::any_of(type, [](unsigned char c) { return std::isupper(c) != 0; });
}

std::string_view saved_name(std::string_view name, bool in_git_folder) {
  if (name.ends_with('~')) return name.substr(0, name.size() - 1);
  if (in_git_folder && name.ends_with(".lock")) return name.substr(0, name.rfind('.'));
  const size_t last_dot = name.rfind('.');
  const std::string_view type =
      last_dot == std::string_view::npos || last_dot == 0 ? "" : name.substr(last_dot + 1);
  if (name.starts_with('.') && (type == "swp" || type == "swx" || type == "swpx"))
    return name.substr(1, last_dot - 1);
  if (is_patch_draft(type)) return name.substr(0, last_dot);
  bool marked = false;
  std::string_view stem;
  for (size_t dot = name.rfind('.'); dot != std::string_view::npos && dot > 0; dot = name.rfind('.')) {
    const std::string_view part = name.substr(dot + 1);
    const bool is_mark =
        part == "tmp" || part == "temp" || (part.starts_with("tmp") && is_serial(part.substr(3)));
    // Without a mark, a number is part of the name: "libz.so.1", "log.20240101".
    const bool is_long_serial = is_serial(part) && part.size() > 8;
    if (!is_mark && !is_serial(part)) break;
    name = name.substr(0, dot);
    if (is_mark || is_long_serial || (marked && part.size() > 2)) stem = name;
    marked = marked || is_mark;
  }
  return stem;
}

}  // namespace

std::optional<std::string> file_being_saved(std::string_view path) {
  const std::string_view name = base_name(path);
  const std::string_view saved = saved_name(name, path.find("/.git/") != std::string_view::npos);
  if (saved.empty() || saved == "." || saved == "..") return std::nullopt;
  return std::string(path.substr(0, path.size() - name.size())).append(saved);
}

bool is_scratch_file(std::string_view name, unsigned mode) {
  if (name == "4913") return true;  // Vim tries the folder with it before each save
  if (mode != 0600) return false;
  if (name.starts_with('.')) name.remove_prefix(1);
  if (name.ends_with(".tmp")) name.remove_suffix(4);
  return std::ranges::any_of(std::array{"tmp.", "tmp-", "tmp", "sed", "XX"}, [&](std::string_view prefix) {
    return name.starts_with(prefix) && is_random_part(name.substr(prefix.size()));
  });
}

}  // namespace execgate
