#pragma once

#include "engine/base/environment.hpp"
#include "engine/hosts/search_list.hpp"
#include "engine/wire/address.hpp"

namespace execgate {

// What a C library makes of resolv.conf, LOCALDOMAIN, RES_OPTIONS and the host's own name.
struct ResolverSettings {
  std::vector<Address> servers{};
  SearchList search{};

  static ResolverSettings parse(std::string_view file, const Environment& environment,
                                std::string_view host_name);
};

}  // namespace execgate
