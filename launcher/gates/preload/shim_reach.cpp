#include "launcher/gates/preload/shim_reach.hpp"

#include <elf.h>
#include <sys/xattr.h>

#include <algorithm>

#include "launcher/base/io.hpp"
#include "launcher/gates/exec/executable_format.hpp"

extern "C" {
#include "shim/image.h"
}

namespace execgate {
namespace {

// Go's linker leaves this note, and Go makes its system calls without the C library.
bool has_go_note(int file, const Elf64_Phdr& segment) {
  constexpr size_t longest_notes = 4096;
  constexpr std::string_view build_id_of_go("\4\0\0\0Go\0\0", 8);
  if (segment.p_type != PT_NOTE) return false;
  const auto notes = read_items<char>(file, segment.p_offset, std::min(segment.p_filesz, longest_notes));
  return std::string_view(notes.data(), notes.size()).find(build_id_of_go) != std::string_view::npos;
}

// The loader ignores LD_PRELOAD in a program that gains rights.
Result<bool> gains_rights(int file) {
  const mode_t mode = TRY(status_of(file)).st_mode;
  return (mode & S_ISUID) != 0 || (mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP) ||
         ::fgetxattr(file, "security.capability", nullptr, 0) > 0;
}

}  // namespace

Result<std::string_view> obstacle_to_shim(int file) {
  Elf64_Ehdr own{};
  std::memcpy(&own, shim_image_start, sizeof own);
  const auto header = read_items<Elf64_Ehdr>(file, 0, 1);
  if (header.empty() || header[0].e_ident[EI_CLASS] != ELFCLASS64 || header[0].e_machine != own.e_machine) {
    return "it is built for another architecture";
  }
  if (TRY(gains_rights(file))) return "it is setuid or has capabilities";
  const auto segments = read_items<Elf64_Phdr>(file, header[0].e_phoff, header[0].e_phnum);
  if (std::ranges::count(segments, PT_INTERP, &Elf64_Phdr::p_type) == 0 && !is_dynamic_loader(file)) {
    return "it is statically linked";
  }
  if (std::ranges::any_of(segments, [&](const auto& segment) { return has_go_note(file, segment); })) {
    return "it is written in Go, which bypasses the C library";
  }
  return "";
}

}  // namespace execgate
