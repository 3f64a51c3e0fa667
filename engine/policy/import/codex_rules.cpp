#include <algorithm>

#include "engine/commands/pattern.hpp"
#include "engine/commands/shell_words.hpp"
#include "engine/policy/import/imported_policy.hpp"
#include "engine/policy/policy_text.hpp"
#include "engine/settings/settings_tree.hpp"

namespace execgate {
namespace {

using Type = SettingsNode::Type;

constexpr size_t max_patterns_of_a_rule = 1000;

// The part of Starlark that rules files are written in: calls whose arguments are strings and lists. Each
// call becomes a table under the function's name.
class RulesParser {
 public:
  explicit RulesParser(std::string_view text) : text_(text) {}

  Result<std::vector<SettingsNode>> calls() {
    std::vector<SettingsNode> found;
    while (skip_blanks(), at_ < text_.size()) {
      SettingsNode call{.key = name()};
      if (call.key.empty() || !take('(')) return error();
      call.items = TRY(items(')', 0));
      found.push_back(std::move(call));
    }
    return found;
  }

 private:
  Failure error() const {
    return fail("line {}: only calls with plain strings and lists can be imported",
                std::ranges::count(text_.substr(0, at_), '\n') + 1);
  }

  void skip_blanks() {
    while ((at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size())) < text_.size() &&
           text_[at_] == '#')
      at_ = text_.find('\n', at_);
  }

  bool take(char wanted) {
    skip_blanks();
    const bool is_next = text_.substr(at_).starts_with(wanted);
    at_ += is_next ? 1 : 0;
    return is_next;
  }

  std::string name() {
    skip_blanks();
    const size_t end = std::min(text_.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at_), text_.size());
    std::string found(text_.substr(at_, end - at_));
    at_ = end;
    return found;
  }

  Result<std::vector<SettingsNode>> items(char end, int depth) {
    std::vector<SettingsNode> found;
    for (bool is_parted = true; !take(end); is_parted = take(',')) {
      SettingsNode item{.key = name(), .type = Type::list};
      if (!is_parted || depth > 3 || (!item.key.empty() && !take('='))) return error();
      if (take('[')) {
        item.items = TRY(items(']', depth + 1));
      } else {
        item.type = Type::text;
        item.text = TRY(quoted());
      }
      found.push_back(std::move(item));
    }
    return found;
  }

  Result<std::string> quoted() {
    if (!take('"') && !take('\'')) return error();
    const char quote = text_[at_ - 1];
    for (std::string out; at_ < text_.size() && text_[at_] != '\n';) {
      char c = text_[at_++];
      if (c == quote) return out;
      if (c == '\\') {
        const size_t escape =
            at_ < text_.size() ? std::string_view("\\\"'/ntr").find(text_[at_++]) : std::string_view::npos;
        if (escape == std::string_view::npos) break;
        c = std::string_view("\\\"'/\n\t\r")[escape];
      }
      out += c;
    }
    return error();
  }

  std::string_view text_;
  size_t at_ = 0;
};

const SettingsNode& argument(const SettingsNode& call, std::string_view name, size_t place) {
  return place < call.items.size() && call.items[place].key.empty() ? call.items[place] : call[name];
}

Result<Decision> decision_in(const SettingsNode& value) {
  if (value.type == Type::table || value.text == "allow") return Decision::allow;
  if (value.text == "prompt") return Decision::ask;
  if (value.text == "forbidden" || value.text == "deny") return Decision::deny;
  return fail("unknown decision \"{}\"", printable(value.text));
}

// A word may be a list of alternatives.
Result<std::vector<Words>> commands_in(const SettingsNode& pattern) {
  std::vector<Words> commands(1);
  for (const SettingsNode& word : pattern.items) {
    const auto alternatives = word.type == Type::list ? std::span(word.items) : std::span(&word, 1);
    if (commands.size() * alternatives.size() > max_patterns_of_a_rule ||
        pattern.items.size() > max_patterns_of_a_rule)
      return fail("a rule has more than {} words or combinations", max_patterns_of_a_rule);
    std::vector<Words> longer;
    for (const Words& start : commands) {
      for (const SettingsNode& each : alternatives) longer.emplace_back(start).push_back(each.text);
    }
    commands = std::move(longer);
  }
  if (pattern.items.empty() || commands.empty()) return fail("a prefix_rule has no pattern");
  return commands;
}

Result<> add_prefix_rule(const SettingsNode& call, ImportedPolicy& out) {
  const Decision decision = TRY(decision_in(argument(call, "decision", 1)));
  for (Words& words : TRY(commands_in(argument(call, "pattern", 0)))) {
    const std::string source = join(words, " ");
    if (printable(source) != source) {
      out.skip(source, "a pattern cannot hold its control characters");
      continue;
    }
    for (std::string& word : words) word = as_pattern_word(word);
    if (out.add_command(source, decision,
                        {.match = join(words, " ") + " *", .reason = call["justification"].text}) &&
        decision != Decision::deny) {
      out.warn(
          source,
          "is narrower: Codex ran it outside its sandbox, and here the file and network rules still hold");
    }
  }
  return {};
}

Result<> add_rules(const AgentFile& file, ImportedPolicy& out) {
  const std::string text = TRY(decode_text(file.bytes));
  for (const SettingsNode& call : TRY(RulesParser(text).calls())) {
    if (call.key == "prefix_rule") {
      TRY(add_prefix_rule(call, out));
    } else if (call.key == "network_rule") {
      const std::string& host = argument(call, "host", 0).text;
      const Decision decision = TRY(decision_in(argument(call, "decision", 2)));
      if (decision == Decision::ask) {
        out.skip(host, "hosts are asked about only as a whole");
      } else if (out.add_entry(host,
                               decision == Decision::allow ? &Policy::allow_network : &Policy::deny_network,
                               host)) {
        out.warn(host, "now holds for any protocol");
      }
    } else {
      out.skip(call.key, "a policy has no such rule");
    }
  }
  return {};
}

void set_posture(const SettingsNode& settings, ImportedPolicy& out) {
  const SettingsNode& writable = settings["sandbox_workspace_write"];
  const std::string& mode = settings["sandbox_mode"].text;
  const std::string& approvals = settings["approval_policy"].text;
  const Decision outside = approvals == "never" ? Decision::deny : Decision::ask;
  const bool is_open = mode == "danger-full-access";
  const bool connects = is_open || (mode != "read-only" && writable["network_access"].text == "true");
  out.policy.fallback = {approvals == "untrusted" ? Decision::ask : Decision::allow};
  out.policy.file_write = {mode == "read-only" ? outside : Decision::allow};
  out.policy.network = {connects ? Decision::allow : outside};
  if (is_open) out.warn(mode, "is narrower: files outside the workspace stay out of reach");
  if (approvals == "untrusted")
    out.warn(approvals, "is narrower: commands that only read, such as ls, need an allow rule too");
  if (mode == "read-only") return;
  for (const SettingsNode& root : writable["writable_roots"].items)
    out.add_entry(root.text, &Policy::write, root.text);
}

}  // namespace

Result<ImportedPolicy> import_codex(std::span<const AgentFile> files) {
  ImportedPolicy out;
  SettingsNode settings;
  for (const AgentFile& file : files) {
    const auto added = [&]() -> Result<> {
      if (!file.path.ends_with(".toml")) return add_rules(file, out);
      std::ranges::move(TRY(parse_settings(SettingsFormat::toml, file.bytes)).items,
                        std::back_inserter(settings.items));
      return {};
    }();
    if (!added) return fail("{}: {}", printable(file.path), added.error().message);
  }
  // The chosen profile's settings come last, and so count.
  const SettingsNode profile = settings["profiles"][settings["profile"].text];
  std::ranges::copy(profile.items, std::back_inserter(settings.items));
  set_posture(settings, out);
  return std::move(out).finish();
}

}  // namespace execgate
