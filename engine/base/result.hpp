#pragma once

#include <fmt/core.h>

#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace execgate {

struct Error {
  std::string message;
  int code = 0;  // an errno value, where a system call was the cause
};

template <typename T = void>
class [[nodiscard]] Result : public tl::expected<T, Error> {
 public:
  using tl::expected<T, Error>::expected;
};

using Failure = tl::unexpected<Error>;

template <typename... Args>
Failure fail(fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{fmt::format(format, std::forward<Args>(args)...)});
}

}  // namespace execgate

// Yields the value of a Result, or returns its error from the enclosing function.
#define TRY(...)                                                                  \
  __extension__({                                                                 \
    auto try_result_ = (__VA_ARGS__);                                             \
    if (!try_result_) return ::execgate::Failure(std::move(try_result_.error())); \
    ::execgate::detail::unwrap(std::move(try_result_));                           \
  })

namespace execgate::detail {

template <typename T>
T unwrap(Result<T>&& result) {
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace execgate::detail
