#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "engine/base/text.hpp"

namespace execgate {

// What the kernel makes of a file's first bytes.
struct ExecutableFormat {
  static constexpr size_t header_size = 256;

  bool is_elf = false;
  size_t pointer_size = 0;  // of an ELF program
  Words shebang{};          // a script's interpreter, and its one optional argument

  static ExecutableFormat of(std::string_view header);
  bool can_run() const { return is_elf || !shebang.empty(); }
};

// As many of `count` items as the file has at that offset.
template <typename T>
std::vector<T> read_items(int file, uint64_t offset, size_t count) {
  std::vector<T> items(count);
  const ssize_t length = ::pread(file, items.data(), count * sizeof(T), static_cast<off_t>(offset));
  items.resize(std::max<ssize_t>(length, 0) / sizeof(T));
  return items;
}

// Whether an ELF file is a dynamic loader, under whatever name: it defines the debugger's hook
// `_dl_debug_state` and needs no loader itself.
bool is_dynamic_loader(int file);

}  // namespace execgate
