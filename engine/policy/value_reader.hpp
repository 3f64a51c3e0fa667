#pragma once

#include <functional>
#include <span>

#include "engine/base/json_document.hpp"

namespace execgate {

// Takes typed values out of a document. Each error has the place; `what` names the value in it.
class ValueReader {
 public:
  using Names = std::span<const std::string_view>;
  // Its error is a cause, to follow the text that it refused.
  using Check = std::function<Result<>(std::string_view)>;

  explicit ValueReader(const JsonDocument& document) : document_(document) {}

  Failure error(const JsonValue& value, std::string_view cause) const {
    return document_.error_at(value.begin, cause);
  }
  Failure key_error(const JsonValue& value, std::string_view cause) const {
    return document_.error_at(value.key_begin, cause);
  }
  Result<> expect(const JsonValue& value, JsonValue::Type type, std::string_view what) const;
  // An object with no keys but these.
  Result<> expect_object(const JsonValue& value, std::string_view what, Names keys) const;
  Result<const JsonValue*> required(const JsonValue& object, std::string_view key,
                                    std::string_view what) const;

  Result<std::string> text(const JsonValue& value, std::string_view what, const Check& check = {}) const;
  Result<Words> texts(const JsonValue& value, std::string_view what, const Check& check) const;
  // The value's index in `choices`.
  Result<size_t> choice(const JsonValue& value, std::string_view what, Names choices) const;

 private:
  const JsonDocument& document_;
};

}  // namespace execgate
