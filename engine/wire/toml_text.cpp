#include "engine/wire/toml_text.hpp"

#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_UNRELEASED_FEATURES 1
#include <toml++/toml.h>

#include <sstream>

namespace execgate {

Result<std::string> toml_as_json(std::string_view toml) {
  const auto parsed = toml::parse(toml);
  if (!parsed) return fail("line {}: {}", parsed.error().source().begin.line, parsed.error().description());
  std::ostringstream json;
  json << toml::json_formatter(parsed.table());
  return json.str();
}

}  // namespace execgate
