#include "launcher/gates/socket/sockets/socket_census.hpp"

#include <charconv>

#include "launcher/base/io.hpp"

namespace execgate {

// Links are read, not followed: a stat() could wait on a slow file system.
size_t cross_off_open_sockets(const Target& target, std::set<ino_t>& inodes) {
  constexpr std::string_view prefix = "socket:[";
  if (inodes.empty()) return 0;
  const auto access = target.gain_access();
  const auto path = fmt::format("/proc/{}/fd", target.thread());
  const auto folder = open_file(path, O_PATH | O_DIRECTORY);
  if (!folder) return 0;
  const Words numbers = list_folder(path).value_or(Words{});
  for (const auto& number : numbers) {
    const auto link = read_link(number, folder->get()).value_or("");
    if (!link.starts_with(prefix)) continue;
    ino_t inode = 0;
    std::from_chars(link.data() + prefix.size(), link.data() + link.size(), inode);
    inodes.erase(inode);
    if (inodes.empty()) break;
  }
  return numbers.size();
}

Result<int> flags_of_descriptor(const Target& target, int fd) {
  const Fd file = TRY(target.open_entry(fmt::format("fdinfo/{}", fd), O_RDONLY));
  const auto text = TRY(read_all(file.get(), 1 << 16));
  return static_cast<int>(
      std::strtol(text.c_str() + text.find("flags:") + std::strlen("flags:"), nullptr, 8));
}

}  // namespace execgate
