#include "launcher/snapshots/file_access.hpp"

#include <dirent.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <chrono>

namespace execgate {

Fd open_name_by_name(std::string_view path) {
  Fd place(::open("/", O_PATH | O_CLOEXEC));
  const auto names = split(path, '/');
  for (const std::string_view& name : names) {
    const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC | (&name == &names.back() ? 0 : O_DIRECTORY);
    if (place) place.reset(::openat(place.get(), std::string(name).c_str(), flags));
  }
  return place;
}

Result<Words> sorted_names(int folder) {
  Words names;
  alignas(dirent64) std::array<char, 32768> buffer;
  while (const ssize_t size = ::getdents64(folder, buffer.data(), buffer.size())) {
    TRY(checked(size, "list"));
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      if (const std::string_view name = entry->d_name; name != "." && name != "..") names.emplace_back(name);
      at += entry->d_reclen;
    }
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

bool is_too_recent(const timespec& changed) {
  using namespace std::chrono;
  const auto age =
      system_clock::now().time_since_epoch() - seconds(changed.tv_sec) - nanoseconds(changed.tv_nsec);
  return age < (changed.tv_nsec == 0 ? milliseconds(2100) : milliseconds(25));
}

bool has_true_folder_times(int folder) {
  struct statfs disk{};
  return ::fstatfs(folder, &disk) == 0 &&
         (disk.f_type == EXT4_SUPER_MAGIC || disk.f_type == XFS_SUPER_MAGIC ||
          disk.f_type == BTRFS_SUPER_MAGIC);
}

}  // namespace execgate
