#pragma once

#include <algorithm>
#include <map>
#include <optional>

#include "engine/base/text.hpp"

namespace execgate {

// A list of NAME=value entries, in order.
class Environment {
 public:
  Environment() = default;
  explicit Environment(Words entries) : entries_(std::move(entries)) {}

  static std::string_view name_of(std::string_view entry) { return entry.substr(0, entry.find('=')); }
  static std::string_view value_of(std::string_view entry) {
    return entry.substr(std::min(name_of(entry).size() + 1, entry.size()));
  }

  std::optional<std::string_view> get(std::string_view name) const {
    const auto found = std::ranges::find(entries_, name, name_of);
    return found == entries_.end() ? std::nullopt : std::optional(value_of(*found));
  }
  void set(std::string_view name, std::string_view value) {
    auto entry = std::string(name).append("=").append(value);
    unset(name_of(entry));
    entries_.push_back(std::move(entry));
  }
  void unset(std::string_view name) {
    std::erase_if(entries_, [name = std::string(name)](const auto& entry) { return name_of(entry) == name; });
  }
  const Words& entries() const { return entries_; }

 private:
  Words entries_;
};

// What the steps of a set-up want set or unset. None can read another's, so their order does not matter.
class EnvironmentChanges {
 public:
  void set(std::string_view name, std::string_view value) { values_[std::string(name)] = value; }
  void unset(std::string_view name) { values_[std::string(name)] = std::nullopt; }

  Environment applied_to(Environment environment) const {
    for (const auto& [name, value] : values_) value ? environment.set(name, *value) : environment.unset(name);
    return environment;
  }

 private:
  std::map<std::string, std::optional<std::string>> values_;
};

}  // namespace execgate
