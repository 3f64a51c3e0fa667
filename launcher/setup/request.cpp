#include "launcher/setup/request.hpp"

#include <unistd.h>

#include <algorithm>

#include "engine/data/usual_places.hpp"

namespace execgate {

Machine shared_machine() {
  const auto exists = [](const char* mark) { return ::access(mark, F_OK) == 0; };
  return ::getpid() == 1 || std::ranges::any_of(usual_places::container_marks, exists) ? Machine::container
                                                                                       : Machine::host;
}

}  // namespace execgate
