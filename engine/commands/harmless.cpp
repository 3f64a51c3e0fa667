#include "engine/commands/harmless.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "engine/base/byte_order_mark.hpp"
#include "engine/commands/invocation.hpp"
#include "engine/data/risky_commands.hpp"

namespace execgate {
namespace {

// Each one is looked up in the file system.
constexpr size_t max_removed_paths = 2000;

bool is_dry_run(const Invocation& invocation) {
  bool is_dry = false;
  const Flag* previous = nullptr;
  for (const Flag& flag : invocation.flags) {
    if (flag.spec.has('^') || flag.written.starts_with("--no-d")) return false;
    // A flag that the table lacks may take this one as its value.
    const bool may_be_value = previous != nullptr && previous->spec.spellings.empty() && !previous->value &&
                              previous->index + 1 >= flag.index;
    previous = &flag;
    if (!flag.spec.has('#') && flag.written != "--help") continue;
    const auto turns_it_off = [&](const Operand& next) {
      return next.index == flag.index + 1 && next.text == "false";
    };
    if (!is_listed("true client server", flag.value.value_or("true")) ||
        std::ranges::any_of(invocation.operands, turns_it_off)) {
      return false;
    }
    is_dry |= !may_be_value;
  }
  return is_dry;
}

// Whether a .gitignore in the workspace names the folder. Lines that are harder to read count as not doing
// so.
bool is_ignored(const Exec& exec, std::string_view path) {
  for (auto folder = folder_of(path); is_within(folder, exec.context.workspace); folder = folder_of(folder)) {
    const std::string text = exec.finder.read_text(std::string(folder) + "/.gitignore");
    std::optional<bool> ignored;
    for (auto line : split(without_byte_order_mark(text), '\n')) {
      line = trimmed(line);
      const bool is_negated = line.starts_with('!');
      for (const std::string_view start : {"!", "**/"})
        line.remove_prefix(line.starts_with(start) ? start.size() : 0);
      for (const std::string_view end : {"/**", "/*", "/"})
        line.remove_suffix(line.ends_with(end) ? end.size() : 0);
      const auto subject = line.find('/') == std::string_view::npos
                               ? base_name(path)
                               : path.substr(folder.size() + (line.starts_with('/') ? 0 : 1));
      if (::fnmatch(std::string(line).c_str(), std::string(subject).c_str(), 0) == 0) ignored = !is_negated;
      // After `bin/*`, `!bin/deploy` keeps a source in it.
      if (is_negated && is_within(line, subject) && !line.ends_with("keep") && !line.ends_with("/.gitignore"))
        ignored = false;
    }
    if (ignored || folder.size() <= 1) return ignored.value_or(false);
  }
  return false;
}

bool is_rebuildable_itself(const Exec& exec, std::string_view path) {
  const Rebuildable& names = rebuildable_names();
  if (any_glob_matches(names.always, base_name(path))) return true;
  if (!any_glob_matches(names.if_ignored, base_name(path))) return false;
  return !exec.finder.real_path(path) || is_ignored(exec, path) ||
         std::ranges::any_of(split(names.markers, ' '), [&](auto marker) {
           return exec.finder.real_path(std::string(path).append("/").append(marker)).has_value();
         });
}

bool is_expendable(const Exec& exec, const std::string& operand) {
  const std::string_view workspace = exec.context.workspace;
  // Links are followed: in a monorepo, node_modules leads back into the sources.
  const std::string path = exec.finder.real_path(operand).value_or(
      clean_path(operand.starts_with('/') ? operand : exec.command.cwd + "/" + operand));
  if (is_within(workspace, path)) return false;
  const bool is_inside = is_within(path, workspace);
  const auto temporary = exec.context.start.environment().get("TMPDIR").value_or("");
  if (!is_inside && (is_within(path, "/tmp") || (temporary.size() > 1 && is_within(path, temporary))))
    return true;
  for (std::string_view part = path; part.size() > 1 && !is_within(workspace, part); part = folder_of(part)) {
    if (is_rebuildable_itself(exec, part)) return true;
  }
  return false;
}

// Whether only what can be made again passes the test of find's that `words` start with.
bool finds_only_rebuildable(Args words) {
  const auto is_rebuildable = [](std::string_view name) {
    return any_glob_matches(rebuildable_names().always, name);
  };
  if (words.size() < 2) return false;
  if (words[0] == "-name") return is_rebuildable(words[1]);
  if (words[0] == "-path") return std::ranges::any_of(split(words[1], '/'), is_rebuildable);
  const std::string three = join(words.first(std::min<size_t>(words.size(), 3)), " ");
  return three == "-type d -empty" || three == "-empty -type d";
}

// `find . \( -name '*.pyc' -o -name '*.pyo' \) -delete`: each way to an action leads through such a test.
bool selects_only_rebuildable(Args words) {
  struct Group {
    bool outside, is_negated;
    bool earlier_branches = true;
  };
  std::vector<Group> groups{{false, false}};
  bool is_narrowed = false;
  bool is_negated = false;
  const auto starts_expression = [](const std::string& word) {
    return word.starts_with('-') || is_listed("( !", word);
  };
  for (auto at = std::ranges::find_if(words, starts_expression); at < words.end(); ++at) {
    const bool negates = std::exchange(is_negated, false);
    if (is_listed("! -not", *at)) {
      is_negated = !negates;
    } else if (*at == "(") {
      groups.push_back({is_narrowed, negates});
    } else if (*at == ")" && groups.size() > 1) {
      const Group& group = groups.back();
      is_narrowed = group.outside || (is_narrowed && group.earlier_branches && !group.is_negated);
      groups.pop_back();
    } else if (is_listed("-o -or", *at)) {
      groups.back().earlier_branches &= std::exchange(is_narrowed, groups.back().outside);
    } else if (is_listed("-delete -exec -execdir", *at)) {
      if (!is_narrowed) return false;
      if (*at == "-delete") continue;
      while (*at != ";" && !(*at == "+" && at[-1] == "{}") && at + 1 != words.end()) ++at;
    } else {
      const bool has_value =
          is_listed("-name -iname -path -ipath -type -maxdepth -mindepth -mtime -mmin -newer -size", *at);
      if (has_value ? at + 1 == words.end()
                    : !is_listed("-a -and -empty -prune -print -print0 -depth -xdev", *at))
        return false;
      is_narrowed |= !negates && finds_only_rebuildable({at, words.end()});
      at += has_value ? 1 : 0;
    }
  }
  return is_narrowed;
}

}  // namespace

bool is_harmless(const Exec& exec, std::string_view name, Args arguments) {
  const Tool& tool = Tool::named(base_name(name));
  const auto invocation = Invocation::respelled(tool, arguments);
  if (is_dry_run(invocation)) return true;
  if (!tool.is(ToolEntry::removes)) return false;
  std::span<const Operand> paths = invocation.operands;
  if (base_name(name) == "find") {
    if (selects_only_rebuildable(arguments)) return true;
    // Its paths come before its first test.
    const size_t count = invocation.flags.empty() ? paths.size() : invocation.flags[0].index;
    const auto later = [&](const Operand& operand) { return operand.index >= count; };
    paths = {paths.begin(), std::ranges::find_if(paths, later)};
    if (paths.empty()) return false;
  }
  return paths.size() <= max_removed_paths &&
         std::ranges::all_of(paths, [&](const Operand& path) { return is_expendable(exec, path.text); });
}

}  // namespace execgate
