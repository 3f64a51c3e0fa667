#pragma once

#include "engine/base/text.hpp"

namespace execgate {

// resolv.conf's `search` and `ndots`, by which a client turns one name into several queries.
struct SearchList {
  Words domains{};
  size_t ndots = 1;

  // Whether a client tries the search domains before the name itself.
  bool is_short(std::string_view name) const;
  // The name without its longest search domain; empty where it has none.
  std::string stem_of(const std::string& name) const;
  // The name under each search domain.
  Words expansions(const std::string& name) const;
  // What a name may mean, most likely first.
  Words meanings(const std::string& name) const;
};

}  // namespace execgate
