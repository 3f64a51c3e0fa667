#pragma once

#include "engine/base/text.hpp"

namespace execgate {

// What a command's target says beyond its arguments.
struct TargetLine {
  Words variables{};         // changed code-loading entries
  std::string program{};     // a bare name where it was the genuine program, and else a path
  std::string started_as{};  // where that was not the file's own name
  Words arguments{};

  static TargetLine parse(std::string_view target);
  bool is_genuine() const { return !program.starts_with('/'); }
};

}  // namespace execgate
