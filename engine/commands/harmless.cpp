#include "engine/commands/harmless.hpp"

#include <algorithm>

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
      if (glob_matches(line, subject)) ignored = !is_negated;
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

// `find . -name '*.pyc' -delete`: a plain list of tests, with such a name before the first action.
bool selects_only_rebuildable(const Invocation& invocation) {
  const auto is_operator = [](const Operand& operand) { return is_listed("! ( ,", operand.text); };
  const auto widens = [](const Flag& flag) { return is_listed("-o -or -not", flag.written); };
  if (std::ranges::any_of(invocation.operands, is_operator) || std::ranges::any_of(invocation.flags, widens))
    return false;
  for (const Flag& flag : invocation.flags) {
    if (flag.is("-delete") || flag.spec.has('!')) break;
    if (flag.is("-name") && flag.value && any_glob_matches(rebuildable_names().always, *flag.value))
      return true;
  }
  return false;
}

}  // namespace

bool is_harmless(const Exec& exec, std::string_view name, Args arguments) {
  const Tool& tool = Tool::named(base_name(name));
  const auto invocation = Invocation::respelled(tool, arguments);
  if (is_dry_run(invocation)) return true;
  if (!tool.is(ToolEntry::removes)) return false;
  std::span<const Operand> paths = invocation.operands;
  if (base_name(name) == "find") {
    if (selects_only_rebuildable(invocation)) return true;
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
