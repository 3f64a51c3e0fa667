#pragma once

#include "launcher/base/io.hpp"

namespace execgate {

// As open_without_links(), but a name at a time, since the hosts of the preload back end may lack openat2().
inline Fd open_name_by_name(std::string_view path) {
  Fd place(::open("/", O_PATH | O_CLOEXEC));
  const auto names = split(path, '/');
  for (const std::string_view& name : names) {
    const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC | (&name == &names.back() ? 0 : O_DIRECTORY);
    if (place) place.reset(::openat(place.get(), std::string(name).c_str(), flags));
  }
  return place;
}

}  // namespace execgate
