#include "engine/commands/tool.hpp"

#include <algorithm>
#include <climits>

namespace execgate {
namespace {

constexpr size_t max_remembered_names = 4096;

bool has_name(std::string_view names, std::string_view name) {
  const auto is_edge = [&](size_t at) { return at >= names.size() || names[at] == ' ' || names[at] == '|'; };
  if (name.empty()) return false;
  for (size_t at = names.find(name); at != std::string_view::npos; at = names.find(name, at + 1)) {
    if (is_edge(at - 1) && is_edge(at + name.size()))
      return name.find_first_of(" |") == std::string_view::npos;
  }
  return false;
}

std::string_view without_version(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789.") + 1);
}

const ToolEntry* find_entry(std::string_view name) {
  const auto stem = without_version(name);
  for (const auto table : {carrier_tools(), system_tools(), language_tools(), service_tools()}) {
    for (const ToolEntry& entry : table) {
      if (has_name(entry.names, name) ||
          ((entry.traits & ToolEntry::versioned) != 0 && has_name(entry.names, stem)))
        return &entry;
    }
  }
  return nullptr;
}

void add_word(Section& section, std::string_view word) {
  const size_t arrow = std::min(word.find('>'), word.size());
  const auto left = word.substr(0, arrow);
  const auto right = word.substr(std::min(arrow + 1, word.size()));
  if (word == "...") {
    section.options_first = true;
  } else if (word == "++") {
    section.is_group = true;
  } else if (!word.starts_with('-')) {
    for (const auto from : split(left, '|')) section.operand_synonyms.emplace_back(from, right);
  } else {
    const size_t length = left.find_last_not_of("=?@!~%#^<") + 1;
    const FlagSpec spec{left.substr(0, length), left.substr(length), right};
    for (const auto spelling : split(spec.spellings, '|')) section.flags.emplace(spelling, spec);
  }
}

}  // namespace

const Tool& Tool::named(std::string_view name) {
  static constexpr ToolEntry unknown{.names = ""};
  static thread_local std::map<const ToolEntry*, Tool> parsed;
  static thread_local std::map<std::string, const Tool*, std::less<>> by_name;
  if (const auto known = by_name.find(name); known != by_name.end()) return *known->second;
  const ToolEntry* found = find_entry(name);
  const ToolEntry* entry = found != nullptr ? found : &unknown;
  const Tool& tool = parsed.try_emplace(entry, *entry).first->second;
  if (by_name.size() < max_remembered_names && name.size() <= NAME_MAX) by_name.emplace(name, &tool);
  return tool;
}

Tool::Tool(const ToolEntry& entry) : entry_(&entry) {
  std::vector<Section*> current{&everywhere_};
  for (const auto word : split(entry.flags, ' ')) {
    if (!word.starts_with('[')) {
      for (Section* section : current) add_word(*section, word);
      continue;
    }
    current.clear();
    for (const auto name : split(word.substr(1, word.size() - 2), '|')) current.push_back(&sections_[name]);
    if (current.empty()) current.push_back(&sections_[""]);
  }
  for (const auto synonym : split(entry.synonyms, ',')) {
    const size_t arrow = synonym.find('>');
    const auto to = split(synonym.substr(arrow + 1), ' ');
    if (arrow == 0) synonyms_.push_back({{}, to});
    for (const auto from : split(synonym.substr(0, arrow), '|')) synonyms_.push_back({split(from, ' '), to});
  }
}

const Section* Tool::section(std::string_view subcommand) const {
  const auto found = sections_.find(subcommand);
  return found == sections_.end() ? nullptr : &found->second;
}

Words Tool::aliases(std::string_view name) const {
  Words names{std::string(name)};
  for (const auto program : split(entry_->names, ' ')) {
    if (!has_name(program, is(ToolEntry::versioned) ? without_version(name) : name)) continue;
    for (const auto alias : split(program, '|')) {
      if (alias != name) names.emplace_back(alias);
    }
  }
  return names;
}

}  // namespace execgate
