#pragma once

#include "engine/base/result.hpp"
#include "engine/base/text.hpp"

namespace execgate {

// A JSON value that knows where it stands in its text.
struct JsonValue {
  enum class Type : uint8_t { null, boolean, number, string, list, object };
  Type type = Type::null;
  uint32_t key_begin = 0;  // of its key in an object; otherwise the same as `begin`
  uint32_t begin = 0;
  uint32_t end = 0;
  std::string key{};
  std::string text{};              // of a string; for other scalars, as written
  std::vector<JsonValue> items{};  // of a list or an object, in order

  const JsonValue* find(std::string_view name) const;
};

// JSON with comments and an optional byte-order mark. Duplicate keys and NUL characters are errors.
struct JsonDocument {
  static constexpr size_t max_bytes = size_t{16} << 20;
  static constexpr size_t max_levels = 16;
  static constexpr size_t max_values = 1'000'000;

  std::string_view name;  // both views must outlive the document
  std::string_view text;
  JsonValue root{};

  static Result<JsonDocument> parse(std::string_view name, std::string_view text);
  // "NAME:LINE:COLUMN: cause"
  Failure error_at(size_t offset, std::string_view cause) const;
};

// The first offset from `offset` on that is in no comment and no white space.
size_t skip_blanks(std::string_view text, size_t offset);

// In double quotes, printable, and cut short where it is long.
std::string excerpt(std::string_view text);

}  // namespace execgate
