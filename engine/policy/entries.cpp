#include "engine/policy/entries.hpp"

#include <charconv>
#include <functional>

#include "engine/commands/rule_checks.hpp"
#include "engine/hosts/request_rule.hpp"

namespace execgate {
namespace {

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

// Replaces $NAME and ${NAME} by `value_of` it, and $$ by $.
Result<std::string> substituted(std::string_view text,
                                const std::function<std::string_view(std::string_view)>& value_of) {
  std::string out;
  for (size_t dollar = 0; (dollar = text.find('$')) != std::string_view::npos;) {
    out += text.substr(0, dollar);
    text.remove_prefix(dollar + 1);
    if (text.starts_with('$')) {
      out += '$';
      text.remove_prefix(1);
      continue;
    }
    const size_t brace = text.starts_with('{') ? 1 : 0;
    text.remove_prefix(brace);
    const std::string_view name(text.begin(), std::ranges::find_if_not(text, is_name_character));
    text.remove_prefix(name.size());
    if (!is_variable_name(name) || (brace == 1 && !text.starts_with('}'))) {
      return fail("a variable is $NAME or ${{NAME}}, and a dollar sign is $$");
    }
    text.remove_prefix(brace);
    out += value_of(name);
  }
  return out.append(text);
}

// ".." stays: only the file system knows where it leads.
std::string absolute_path(std::string_view path, std::string_view workspace) {
  std::string out(path.starts_with('/') || workspace == "/" ? "" : workspace);
  for (const std::string_view part : split(path, '/')) {
    if (part != ".") out.append("/").append(part);
  }
  return out.empty() ? "/" : out;
}

bool has_blank_end(std::string_view text) {
  const std::string shown = printable(text);
  return text.starts_with(' ') || text.ends_with(' ') || shown.front() != text.front() ||
         shown.back() != text.back();
}

Result<> check_port(std::string_view text) {
  uint16_t port = 0;
  std::from_chars(text.data(), text.data() + text.size(), port);
  if (port == 0 || std::to_string(port) != text) return fail("a port is a whole number from 1 to 65535");
  return {};
}

// For an entry that is no path, once it holds no variable.
Result<> check_expanded(std::string_view text, const EntryList& list) {
  if (list.kind == EntryList::Kind::request) {
    TRY(RequestRule::parse(text));
    return {};
  }
  return list.kind == EntryList::Kind::port ? check_port(text) : check_host_rule(text);
}

// With a space for each kind of white space.
std::string unquoted_part(std::string_view pattern) {
  std::string part;
  char quote = 0;
  for (const char c : pattern) {
    if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '"') {
      quote = c;
    } else {
      part += c == '\t' || c == '\r' || c == '\n' ? ' ' : c;
    }
  }
  return part;
}

}  // namespace

Result<> check_command_pattern(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; })) return check_pattern(text);
  const std::string part = unquoted_part(text);
  if (printable(part) != part)
    return fail("an invisible character, such as a no-break space; retype it, or quote the word");
  for (const std::string_view mark : {" \u2013", " \u2014", " \u2212", " \u201c", " \u2018"}) {
    if (part.find(mark) != std::string::npos)
      return fail("a typographic dash or quote; retype it, or quote the word");
  }
  return check_pattern(text);
}

bool is_variable_name(std::string_view text) {
  return !text.empty() && (text[0] < '0' || text[0] > '9') && std::ranges::all_of(text, is_name_character);
}

Result<> check_entry(std::string_view text, const EntryList& list, Layer layer) {
  if (list.kind == EntryList::Kind::request && split(text, ' ').size() != 2)
    return check_expanded(text, list);
  if (!list.holds_paths()) {
    if (text.find('$') == std::string_view::npos) return check_expanded(text, list);
  } else if (text.empty()) {
    return fail("a path cannot be empty");
  } else if (has_blank_end(text)) {
    return fail("remove the space or invisible character at its start or end");
  } else if (text.starts_with('~') && text != "~" && !text.starts_with("~/")) {
    return fail("only ~ and ~/ stand for a home folder");
  } else if (text.find('*') != std::string_view::npos && list.decision != Decision::deny) {
    return fail("only filesystem.hide takes wildcards; a folder stands for all that is in it");
  }
  std::string_view users_variable;
  TRY(substituted(text, [&](std::string_view name) {
    if (name != "HOME") users_variable = name;
    return "";
  }));
  if (layer == Layer::organisation && list.kind != EntryList::Kind::socket && !users_variable.empty()) {
    return fail("an organisation's rule cannot depend on ${}, which any user can set", users_variable);
  }
  return {};
}

Result<Expansion> expand_entry(std::string_view text, const EntryList& list, std::string_view home,
                               const Surroundings& surroundings) {
  Expansion expansion;
  const bool in_home = list.holds_paths() && text.starts_with('~');
  const auto value_of = [&](std::string_view name) {
    const std::string_view value = name == "HOME" ? home : surroundings.environment.get(name).value_or("");
    // An empty value counts as unset, or "$CACHE/" would mean the root folder.
    if (value.empty()) expansion.unset_variable = name;
    return value;
  };
  if (in_home) expansion.text = value_of("HOME");
  expansion.text += TRY(substituted(text.substr(in_home ? 1 : 0), value_of));
  if (!expansion.unset_variable.empty()) return expansion;

  if (!list.holds_paths()) {
    if (text.find('$') != std::string_view::npos) TRY(check_expanded(expansion.text, list));
  } else if (list.kind == EntryList::Kind::path || !expansion.text.starts_with('@')) {
    expansion.text = absolute_path(expansion.text, surroundings.workspace);
  }
  return expansion;
}

std::string literal_entry(std::string_view text) {
  std::string entry;
  for (const char c : text) entry.append(c == '$' ? 2 : 1, c);
  return entry;
}

}  // namespace execgate
