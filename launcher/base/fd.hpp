#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string_view>
#include <utility>

#include "engine/base/result.hpp"

namespace execgate {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  int release() { return std::exchange(number_, -1); }
  // Keeps errno, so that a descriptor going out of scope cannot hide the cause of a failure.
  void reset(int number = -1) {
    const int saved = errno;
    if (number_ >= 0) ::close(number_);
    number_ = number;
    errno = saved;
  }

 private:
  int number_ = -1;
};

// "what: No such file or directory", with the errno value as its code.
inline Failure system_failure(std::string_view what, int code = errno) {
  return Failure(Error{std::string(what).append(": ").append(std::strerror(code)), code});
}

// Turn a system call's return value into a Result.
inline Result<> checked(long returned, std::string_view what) {
  if (returned < 0) return system_failure(what);
  return {};
}
inline Result<Fd> owned(long returned, std::string_view what) {
  if (returned < 0) return system_failure(what);
  return Fd(static_cast<int>(returned));
}

}  // namespace execgate
