#include "engine/changes/patch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

// dtl 1.20 writes to a member in a const function, which newer compilers refuse. This moves that `const` to a
// return type.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-qualifiers"
#define enableTrivial() \
  enableTrivial();      \
  auto unusedEnableTrivial() -> void
#include <dtl/dtl.hpp>
#undef enableTrivial
#pragma GCC diagnostic pop

#include "engine/base/text.hpp"

namespace execgate {
namespace {

constexpr size_t context_lines = 3;
constexpr size_t max_lines_for_shortest_patch = 200'000;
constexpr uint32_t file_type_bits = 0170000;

struct Side {
  explicit Side(std::string_view text) {
    while (!text.empty()) {
      lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
      text.remove_prefix(lines.back().size());
    }
    is_changed.assign(lines.size(), true);
  }
  std::vector<std::string_view> lines;  // with their ends
  std::vector<bool> is_changed;
};

// A line that only one side has cannot match. Without those, a file that was rewritten costs no search.
void mark_common_lines(Side& before, Side& after) {
  struct Seen {
    size_t number;
    bool is_in_both = false;
  };
  std::unordered_map<std::string_view, Seen> seen;
  for (const auto line : before.lines) seen.try_emplace(line, Seen{seen.size()});
  for (const auto line : after.lines) {
    if (const auto found = seen.find(line); found != seen.end()) found->second.is_in_both = true;
  }
  const auto candidates = [&](const Side& side, std::vector<size_t>& places) {
    std::vector<size_t> numbers;
    for (size_t place = 0; place < side.lines.size(); ++place) {
      const auto found = seen.find(side.lines[place]);
      if (found == seen.end() || !found->second.is_in_both) continue;
      numbers.push_back(found->second.number);
      places.push_back(place);
    }
    return numbers;
  };
  std::vector<size_t> old_places;
  std::vector<size_t> new_places;
  dtl::Diff<size_t> diff(candidates(before, old_places), candidates(after, new_places));
  if (old_places.size() + new_places.size() > max_lines_for_shortest_patch) diff.onUnserious();
  diff.compose();
  size_t old_at = 0;
  size_t new_at = 0;
  for (const auto& [number, edit] : diff.getSes().getSequence()) {
    if (edit.type == dtl::SES_COMMON)
      before.is_changed[old_places[old_at]] = after.is_changed[new_places[new_at]] = false;
    old_at += edit.type == dtl::SES_ADD ? 0 : 1;
    new_at += edit.type == dtl::SES_DELETE ? 0 : 1;
  }
}

struct PatchLine {
  char mark;
  std::string_view text;
  size_t old_lines;  // how many of each side come before it
  size_t new_lines;
};

std::vector<PatchLine> patch_lines(std::string_view old_text, std::string_view new_text) {
  Side before(old_text);
  Side after(new_text);
  mark_common_lines(before, after);
  std::vector<PatchLine> lines;
  for (size_t old_at = 0, new_at = 0; old_at < before.lines.size() || new_at < after.lines.size();) {
    const char mark = old_at < before.lines.size() && before.is_changed[old_at] ? '-'
                      : after.is_changed[new_at]                                ? '+'
                                                                                : ' ';
    lines.push_back({mark, mark == '+' ? after.lines[new_at] : before.lines[old_at], old_at, new_at});
    old_at += mark == '+' ? 0 : 1;
    new_at += mark == '-' ? 0 : 1;
  }
  return lines;
}

void add_hunk(FilePatch& patch, std::span<const PatchLine> lines) {
  const auto count = [&](char mark) {
    return static_cast<size_t>(std::ranges::count(lines, mark, &PatchLine::mark));
  };
  const auto range = [](size_t skipped, size_t length) {
    return length == 1 ? fmt::format("{}", skipped + 1)
                       : fmt::format("{},{}", skipped + (length > 0 ? 1 : 0), length);
  };
  patch.added += count('+');
  patch.removed += count('-');
  patch.text += fmt::format("@@ -{} +{} @@\n", range(lines[0].old_lines, lines.size() - count('+')),
                            range(lines[0].new_lines, lines.size() - count('-')));
  for (const PatchLine& line : lines) {
    patch.text.append(1, line.mark).append(line.text);
    if (!line.text.ends_with('\n')) patch.text += "\n\\ No newline at end of file\n";
  }
}

void add_hunks(FilePatch& patch, std::span<const PatchLine> lines) {
  for (size_t first = 0; first < lines.size(); ++first) {
    if (lines[first].mark == ' ') continue;
    size_t last = first;
    for (size_t at = first; at < lines.size() && at <= last + 2 * context_lines + 1; ++at) {
      if (lines[at].mark != ' ') last = at;
    }
    const size_t begin = first - std::min(first, context_lines);
    add_hunk(patch, lines.subspan(begin, std::min(last + context_lines + 1, lines.size()) - begin));
    first = last;
  }
}

// With C's escapes where it needs any, which git and patch read back.
std::string patch_name(std::string_view side, std::string_view path) {
  std::string name = std::string(path.starts_with('/') ? "" : side).append(path);
  if (printable(name) == name && name.find_first_of("\"\\") == std::string::npos) return name;
  std::string quoted = "\"";
  for (const unsigned char c : name) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c < ' ' || c > '~' ? fmt::format("\\{:03o}", c) : std::string(1, static_cast<char>(c));
  }
  return quoted + '"';
}

bool is_binary(const std::optional<FileVersion>& version) {
  return version && (!version->text || version->text->find('\0') != std::string::npos);
}

}  // namespace

FilePatch patch_for(std::string_view path, const std::optional<FileVersion>& before,
                    const std::optional<FileVersion>& after, bool same_content) {
  if (before && after && (before->mode & file_type_bits) != (after->mode & file_type_bits)) {
    const FilePatch gone = patch_for(path, before, std::nullopt, false);
    const FilePatch made = patch_for(path, std::nullopt, after, false);
    return {gone.text + made.text, made.added, gone.removed, gone.is_binary || made.is_binary};
  }
  FilePatch patch{fmt::format("diff --git {} {}\n", patch_name("a/", path), patch_name("b/", path))};
  if (!before) {
    patch.text += fmt::format("new file mode {:o}\n", after->mode);
  } else if (!after) {
    patch.text += fmt::format("deleted file mode {:o}\n", before->mode);
  } else if (before->mode != after->mode) {
    patch.text += fmt::format("old mode {:o}\nnew mode {:o}\n", before->mode, after->mode);
  }
  if (same_content) return patch;
  const std::string old_name = before ? patch_name("a/", path) : "/dev/null";
  const std::string new_name = after ? patch_name("b/", path) : "/dev/null";
  patch.is_binary = is_binary(before) || is_binary(after);
  if (patch.is_binary) {
    patch.text += fmt::format("Binary files {} and {} differ\n", old_name, new_name);
    return patch;
  }
  const auto text_of = [](const auto& version) { return version ? std::string_view(*version->text) : ""; };
  const std::vector<PatchLine> lines = patch_lines(text_of(before), text_of(after));
  const auto end_of = [](const std::string& name) { return name.find(' ') == std::string::npos ? "" : "\t"; };
  if (!lines.empty())
    patch.text += fmt::format("--- {}{}\n+++ {}{}\n", old_name, end_of(old_name), new_name, end_of(new_name));
  add_hunks(patch, lines);
  return patch;
}

}  // namespace execgate
