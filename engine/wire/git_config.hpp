#pragma once

#include "engine/base/text.hpp"

namespace execgate {

struct GitSetting {
  std::string section;     // in lower case
  std::string subsection;  // as written, with its quotes; often empty
  std::string key;         // in lower case
  std::string value;
  bool operator==(const GitSetting&) const = default;
};

std::vector<GitSetting> parse_git_config(std::string_view text);
std::string format_git_setting(const GitSetting& setting);

}  // namespace execgate
