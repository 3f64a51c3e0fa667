#include "launcher/gates/preload/shim_reach.hpp"

#include <sys/xattr.h>

#include "launcher/base/io.hpp"
#include "launcher/gates/exec/executable_format.hpp"

extern "C" {
#include "shim/image.h"
}

namespace execgate {
namespace {

// The loader ignores LD_PRELOAD in a program that gains rights.
Result<bool> gains_rights(int file) {
  const mode_t mode = TRY(status_of(file)).st_mode;
  return (mode & S_ISUID) != 0 || (mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP) ||
         ::fgetxattr(file, "security.capability", nullptr, 0) > 0;
}

}  // namespace

Result<std::string_view> obstacle_to_shim(int file) {
  const auto own = ElfLinkage::of(reader_of({shim_image_start, shim_image_end}));
  const auto linkage = ElfLinkage::of(reader_of_file(file));
  if (!own || !linkage || linkage->machine != own->machine) return "it is built for another architecture";
  if (TRY(gains_rights(file))) return "it is setuid or has capabilities";
  if (linkage->is_static) return "it is statically linked";
  if (linkage->is_go) return "it is written in Go, which bypasses the C library";
  return "";
}

}  // namespace execgate
