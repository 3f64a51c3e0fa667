#include "engine/commands/invocation.hpp"

#include <algorithm>
#include <bitset>
#include <utility>

namespace execgate {
namespace {

// An abbreviation with more meanings than this is one that the tool rejects.
constexpr size_t max_meanings = 3;

class InvocationParser {
 public:
  InvocationParser(const Tool& tool, Args arguments, Invocation::Of source)
      : tool_(tool), arguments_(arguments), is_pattern_(source == Invocation::Of::pattern) {
    out_.section = tool.section("");
    out_.arguments = arguments.size();
  }

  Invocation parse() && {
    for (; at_ < arguments_.size(); ++at_) {
      const std::string_view word = arguments_[at_];
      if (at_ == 0 && tool_.is(ToolEntry::bundles) && !word.starts_with('-') &&
          word.find(wildcard) == std::string_view::npos) {
        read_letters("-" + arguments_[0], true);
      } else if (flags_ended_ || word.size() < 2 ||
                 !(word[0] == '-' || (word[0] == '+' && tool_.is(ToolEntry::shell)))) {
        read_operand(word);
      } else if (word == "--") {
        add("--", {.marks = "~"}, std::nullopt);
        flags_ended_ = true;
      } else if (is_pattern_ && word.ends_with(wildcard) && word.find('=') == std::string_view::npos) {
        // The star of `--force*` or `-rf*` also stands for the arguments after the flag.
        read_flag(word[1] == '-' || word.size() == 2 ? word : word.substr(0, word.size() - 1));
        read_operand({&wildcard, 1});
      } else {
        read_flag(word);
      }
    }
    if (default_flag_ && std::ranges::none_of(out_.flags, [&](const Flag& flag) {
          return flag.is(default_flag_->spec.spellings);
        })) {
      out_.flags.push_back(*default_flag_);
    }
    if (out_.operands.empty()) {
      for (Flag& flag : out_.flags) flag.global = false;
    }
    std::ranges::move(late_operands_, std::back_inserter(out_.operands));
    return std::move(out_);
  }

 private:
  void read_operand(std::string_view word) {
    const bool doubtful = std::exchange(after_unknown_flag_, false) && !flags_ended_ &&
                          !tool_.is(ToolEntry::shell | ToolEntry::wrapper);
    if (doubtful && !is_pattern_) out_.flags.back().value = word;
    out_.operands.push_back({std::string(word), at_, doubtful});
    if (flags_ended_ && !tool_.is(ToolEntry::subcommands)) return;
    const bool is_subcommand = tool_.is(ToolEntry::subcommands) && (firm_operands_ == 0 || in_group_);
    const Section* section = is_subcommand && !word.empty() ? tool_.section(word) : nullptr;
    if (section != nullptr || (is_subcommand && !doubtful && firm_operands_ == 0)) {
      out_.section = section;
      seen_letters_.reset();
    }
    if (doubtful) return;
    in_group_ = firm_operands_++ == 0 && section != nullptr && section->is_group;
    const bool ends_flags = !is_subcommand && out_.section != nullptr && out_.section->options_first;
    flags_ended_ |= tool_.is(ToolEntry::options_first) || ends_flags;
  }

  void read_flag(std::string_view word) {
    after_unknown_flag_ = false;
    const size_t equals = std::min(word.find('='), word.size());
    const auto name = word.substr(0, equals);
    const auto value = equals < word.size() ? std::optional(word.substr(equals + 1)) : std::nullopt;
    const bool is_long = word[1] == '-' || tool_.is(ToolEntry::single_dash);
    if (const FlagSpec* spec = find(name); spec != nullptr && (is_long || name.size() > 2)) {
      add_with_value(name, *spec, value);
    } else if (is_long) {
      read_unlisted_long(name, value);
    } else if (tool_.is_known()) {
      // A shell takes the value of `-o` from the next word, even in the middle of a cluster.
      read_letters(word, tool_.is(ToolEntry::shell));
    } else {
      // Of an unknown program, `-abc` may be one flag or three. Few clusters have more than three letters.
      if (!is_pattern_ || name.size() <= 4) read_letters(name, false);
      if (is_pattern_ ? name.size() > 4 : name.size() > 2) add_with_value(name, {}, std::nullopt);
      if (value) set_unknown_value(*value);
    }
  }

  void read_unlisted_long(std::string_view name, std::optional<std::string_view> value) {
    std::vector<const FlagSpec*> candidates;
    for (const Section* section : {out_.section, &tool_.everywhere()}) {
      if (section == nullptr || is_pattern_ || !tool_.is(ToolEntry::abbreviates)) continue;
      for (auto at = section->flags.lower_bound(name);
           at != section->flags.end() && at->first.starts_with(name); ++at) {
        if (candidates.size() < max_meanings) candidates.push_back(&at->second);
      }
    }
    // The table may lack the flag that was meant, so the next word is kept as a doubtful operand too.
    const bool next_is_value = !value && at_ + 1 < arguments_.size();
    for (const FlagSpec* spec : candidates) {
      const bool takes_next = next_is_value && spec->has('=');
      add(name, *spec, takes_next ? std::optional<std::string_view>(arguments_[at_ + 1]) : value);
      out_.flags.back().index += takes_next ? 1 : 0;
    }
    if (candidates.empty()) add(name, {}, value);
    after_unknown_flag_ = !value;
  }

  void read_letters(std::string_view word, bool values_follow) {
    for (size_t at = 1; at < word.size(); ++at) {
      const std::string name{'-', word[at]};
      const FlagSpec* spec = find(name);
      const bool is_last = at + 1 == word.size();
      if (spec != nullptr && (spec->has('=') || spec->has('?'))) {
        const bool attached = !is_last && !values_follow;
        const auto rest = word.substr(at + 1);
        // Go's programs take `-n=x` for `-n x`.
        add_with_value(name, *spec,
                       attached ? std::optional(rest.substr(rest.starts_with('=') ? 1 : 0)) : std::nullopt);
        if (attached) return;
      } else if (const auto letter = static_cast<unsigned char>(word[at]);
                 is_last || !seen_letters_[letter]) {
        seen_letters_[letter] = true;
        add_with_value(name, spec != nullptr ? *spec : FlagSpec{}, std::nullopt);
        after_unknown_flag_ &= is_last;
      }
    }
  }

  void set_unknown_value(std::string_view value) {
    if (!out_.flags.empty()) out_.flags.back().value = value;
    after_unknown_flag_ = false;
  }

  void add_with_value(std::string_view name, const FlagSpec& spec, std::optional<std::string_view> value) {
    if (!value && spec.has('=') && at_ + 1 < arguments_.size()) {
      value = arguments_[++at_];
      if (is_pattern_ && value->ends_with(wildcard) && !spec.has('@')) {
        out_.operands.push_back({std::string(1, wildcard), at_});
      }
    }
    add(name, spec, value);
    after_unknown_flag_ = spec.spellings.empty() && !value;
    // `python -m NAME` ends the flags, as a script does.
    flags_ended_ |= spec.has('@') && tool_.is(ToolEntry::options_first);
  }

  void add(std::string_view name, const FlagSpec& spec, std::optional<std::string_view> value) {
    const bool global = tool_.is(ToolEntry::subcommands) && firm_operands_ == 0;
    const auto owned = value ? std::optional<std::string>(*value) : std::nullopt;
    if (spec.has('@') && value) {
      (tool_.is(ToolEntry::options_first) ? out_.operands : late_operands_).push_back({*owned, at_});
    }
    for (const auto other : split(spec.short_for, ',')) {
      const auto parts = split(other, '=');
      const FlagSpec* other_spec = find(parts[0]);
      Flag flag{std::string(parts[0]), other_spec != nullptr ? *other_spec : FlagSpec{}, owned, at_, global};
      if (parts.size() == 1) {
        out_.flags.push_back(std::move(flag));
      } else if (!is_pattern_ && (!default_flag_ || !value)) {
        // A switch outranks the others: `curl -G -d x` is a GET.
        flag.value = parts[1];
        flag.spec.marks = "~";
        default_flag_ = std::move(flag);
      }
    }
    // `-D` is just its parts; `--mirror` is more than them.
    const bool is_only_short = !spec.short_for.empty() && spec.spellings.size() == 2;
    if (!is_only_short) out_.flags.push_back({std::string(name), spec, owned, at_, global});
  }

  const FlagSpec* find(std::string_view spelling) const {
    for (const Section* section : {out_.section, &tool_.everywhere()}) {
      if (section == nullptr) continue;
      if (const auto found = section->flags.find(spelling); found != section->flags.end())
        return &found->second;
    }
    return nullptr;
  }

  const Tool& tool_;
  Args arguments_;
  bool is_pattern_;
  Invocation out_;
  std::vector<Operand> late_operands_;  // `cp -t DIR` means DIR as the last operand
  std::optional<Flag> default_flag_;
  size_t at_ = 0;
  size_t firm_operands_ = 0;
  bool flags_ended_ = false;
  bool after_unknown_flag_ = false;
  bool in_group_ = false;
  std::bitset<256> seen_letters_;  // keeps a huge cluster from becoming a huge list
};

}  // namespace

Invocation Invocation::parse(const Tool& tool, Args arguments, Of source) {
  return InvocationParser(tool, arguments, source).parse();
}

bool Invocation::has_mark(char mark) const {
  return std::ranges::any_of(flags, [&](const Flag& flag) { return flag.spec.has(mark); });
}

std::span<const Operand> Invocation::leading() const {
  const auto firm = std::ranges::find(operands, false, &Operand::doubtful);
  return {operands.begin(), firm == operands.end() ? firm : firm + 1};
}

}  // namespace execgate
