#pragma once

#include <unistd.h>

#include <algorithm>

#include "engine/wire/executable_format.hpp"

namespace execgate {

// Gives the parser an open file. A read that fails gives nothing.
inline ReadAt reader_of_file(int readable) {
  return [readable](uint64_t offset, size_t size) {
    std::string bytes(size, '\0');
    bytes.resize(std::max<ssize_t>(::pread(readable, bytes.data(), size, static_cast<off_t>(offset)), 0));
    return bytes;
  };
}

}  // namespace execgate
