#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdio>

namespace execgate {

// Asks on the terminal, with "[y/N]" added. Without a terminal the answer is no.
inline bool confirm(std::string_view question) {
  if (::isatty(STDIN_FILENO) == 0) return false;
  std::fflush(stdout);
  fmt::print(stderr, "{} [y/N] ", question);
  std::array<char, 4096> line{};
  if (std::fgets(line.data(), line.size(), stdin) == nullptr) return false;
  const std::string_view answer = line.data();
  return answer == "y\n" || answer == "Y\n" || answer == "yes\n";
}

}  // namespace execgate
