#pragma once

#include <span>
#include <vector>

#include "launcher/base/fd.hpp"

namespace execgate {

constexpr size_t max_passed_descriptors = 32;

// One message on a Unix socket that keeps messages apart. It allocates nothing. False with errno set.
bool send_with_descriptors(int socket, std::string_view bytes,
                           std::span<const int> descriptors = {}) noexcept;

struct PassedMessage {
  std::string bytes;  // empty once the other end has closed
  std::vector<Fd> descriptors;
};

// A message that is longer than `max_size`, or whose descriptors did not all arrive, is an error.
Result<PassedMessage> receive_with_descriptors(int socket, size_t max_size);

}  // namespace execgate
