#include "launcher/base/descriptor_passing.hpp"

#include <sys/socket.h>

#include <array>

namespace execgate {
namespace {

struct alignas(cmsghdr) ControlBuffer : std::array<char, CMSG_SPACE(max_passed_descriptors * sizeof(int))> {};

}  // namespace

bool send_with_descriptors(int socket, std::string_view bytes, std::span<const int> descriptors) noexcept {
  if (descriptors.size() > max_passed_descriptors) return errno = EINVAL, false;
  ControlBuffer control{};
  iovec data{const_cast<char*>(bytes.data()), bytes.size()};
  msghdr header{nullptr, 0, &data, 1, control.data(), 0, 0};
  if (!descriptors.empty()) {
    header.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_len = CMSG_LEN(descriptors.size_bytes());
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
  }
  return TEMP_FAILURE_RETRY(::sendmsg(socket, &header, MSG_NOSIGNAL)) >= 0;
}

Result<PassedMessage> receive_with_descriptors(int socket, size_t max_size) {
  PassedMessage message{std::string(max_size, '\0'), {}};
  ControlBuffer control{};
  iovec data{message.bytes.data(), max_size};
  msghdr header{nullptr, 0, &data, 1, control.data(), control.size(), 0};
  const ssize_t size = TEMP_FAILURE_RETRY(::recvmsg(socket, &header, MSG_CMSG_CLOEXEC));
  TRY(checked(size, "recvmsg"));
  message.bytes.resize(size);
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&header); rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    for (size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(rights) + at, sizeof number);
      message.descriptors.emplace_back(number);
    }
  }
  if ((header.msg_flags & MSG_CTRUNC) != 0) return system_failure("recvmsg", EMFILE);
  if ((header.msg_flags & MSG_TRUNC) != 0) return system_failure("recvmsg", EMSGSIZE);
  return message;
}

}  // namespace execgate
