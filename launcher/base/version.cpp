#include "launcher/base/version.hpp"

namespace execgate {

std::string_view execgate_version() {
  return EXECGATE_VERSION;
}

}  // namespace execgate
