#include "launcher/gates/exec/exec_refusals.hpp"

namespace execgate {

Ruling error_ruling(std::string cause) {
  return {Decision::deny, Basis::error, "", {}, std::move(cause)};
}

bool is_callers_own(const Error& error) {
  return error.code != 0 && error.code != EPERM && error.code != EMFILE && error.code != ENFILE &&
         error.code != EFAULT;
}

}  // namespace execgate
