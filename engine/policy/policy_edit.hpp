#pragma once

#include "engine/base/json_document.hpp"

// Edits of a valid policy's text that keep every other byte: comments, order, layout and line ends.
// A key is one of policy_keys.hpp.
namespace execgate {

// The item of a list that is `rule`, or whose "match" is.
const JsonValue* find_rule(const JsonDocument& policy, std::string_view key, std::string_view rule);

std::string with_rule(const JsonDocument& policy, std::string_view key, std::string_view rule);
// `item` is what find_rule gave for that key.
std::string without_rule(const JsonDocument& policy, std::string_view key, const JsonValue& item);

}  // namespace execgate
