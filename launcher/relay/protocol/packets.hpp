#pragma once

#include <sys/socket.h>

#include "launcher/base/descriptor_passing.hpp"
#include "launcher/relay/protocol/messages.hpp"

namespace execgate::relay {

// Does not wait: the code is EAGAIN where there is none yet, and EPIPE once the other end has closed.
inline Result<PassedMessage> receive_packet(int socket) {
  char first = 0;
  const ssize_t size = ::recv(socket, &first, 1, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);
  if (size <= 0) return system_failure("the relay's socket", size == 0 ? EPIPE : errno);
  return receive_with_descriptors(socket, std::min<size_t>(size, max_message_size));
}

}  // namespace execgate::relay
