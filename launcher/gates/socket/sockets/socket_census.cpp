#include "launcher/gates/socket/sockets/socket_census.hpp"

#include <charconv>

#include "launcher/base/io.hpp"

namespace execgate {

size_t cross_off_open_sockets(const Target& target, std::set<ino_t>& inodes) {
  constexpr std::string_view prefix = "socket:[";
  if (inodes.empty()) return 0;
  return target.each_descriptor([&](const std::string& /*number*/, const std::string& link) {
    ino_t inode = 0;
    if (link.starts_with(prefix))
      std::from_chars(link.data() + prefix.size(), link.data() + link.size(), inode);
    inodes.erase(inode);
    return !inodes.empty();
  });
}

Result<int> flags_of_descriptor(const Target& target, int fd) {
  const auto text = TRY(target.read_entry(fmt::format("fdinfo/{}", fd)));
  return static_cast<int>(
      std::strtol(text.c_str() + text.find("flags:") + std::strlen("flags:"), nullptr, 8));
}

}  // namespace execgate
