#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "engine/base/text.hpp"

namespace execgate {

// What the kernel makes of a file's first bytes.
struct ExecutableFormat {
  static constexpr size_t header_size = 256;

  bool is_elf = false;
  size_t pointer_size = 0;  // of an ELF program
  Words shebang{};          // a script's interpreter, and its one optional argument

  static ExecutableFormat of(std::string_view header);
};

// The bytes of a file at an offset: `size` of them, or as many as there are.
using ReadAt = std::function<std::string(uint64_t offset, size_t size)>;
ReadAt reader_of(std::string_view bytes);

// Whether an ELF file is a dynamic loader, under whatever name: it defines the debugger's hook
// `_dl_debug_state` and needs no loader itself.
bool is_dynamic_loader(const ReadAt& read);

// How a 64-bit ELF program reaches the kernel.
struct ElfLinkage {
  uint16_t machine = 0;
  bool is_static = false;  // it needs no loader, and is none
  bool is_go = false;      // by the note that Go's linker leaves

  static std::optional<ElfLinkage> of(const ReadAt& read);
};

}  // namespace execgate
