#include "engine/wire/executable_format.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

namespace execgate {
namespace {

// As the kernel's binfmt_script does: the rest of the line is one argument, and it may be cut short.
Words parse_shebang(std::string_view header) {
  constexpr std::string_view blanks = " \t";
  std::string_view line = header.substr(0, std::min(header.find('\n'), ExecutableFormat::header_size - 1));
  const bool cut_short =
      header.size() >= ExecutableFormat::header_size && header.find('\n') == std::string_view::npos;
  // Past the end of a short file the kernel sees zeros, which keep it from trimming the argument.
  const bool trimmed = cut_short || line.size() < header.size();
  if (trimmed) line = line.substr(0, line.find_last_not_of(blanks) + 1);
  const bool ends_in_zero = !trimmed || line.find('\0') != std::string_view::npos;
  line = line.substr(0, line.find('\0'));
  line.remove_prefix(std::min(line.find_first_not_of(blanks, 2), line.size()));
  if (line.empty()) return {};

  const size_t gap = line.find_first_of(blanks);
  if (gap == std::string_view::npos) {
    const bool name_cut_short = cut_short && !ends_in_zero &&
                                line.end() == header.begin() + ExecutableFormat::header_size - 1 &&
                                std::string_view(" \t\0", 3).find(*line.end()) == std::string_view::npos;
    return name_cut_short ? Words{} : Words{std::string(line)};
  }
  const size_t argument = std::min(line.find_first_not_of(blanks, gap), line.size());
  return {std::string(line.substr(0, gap)), std::string(line.substr(argument))};
}

// As many of `count` items as the file has at that offset.
template <typename T>
std::vector<T> read_items(const ReadAt& read, uint64_t offset, size_t count) {
  const std::string bytes = read(offset, count * sizeof(T));
  std::vector<T> items(bytes.size() / sizeof(T));
  if (!items.empty()) std::memcpy(items.data(), bytes.data(), items.size() * sizeof(T));
  return items;
}

template <typename Header, typename Segment, typename Dynamic>
bool is_loader_of_class(const ReadAt& read) {
  constexpr size_t max_table_size = size_t{1} << 16U;
  const auto header = read_items<Header>(read, 0, 1);
  if (header.empty() || header[0].e_type != ET_DYN) return false;
  const auto segments = read_items<Segment>(read, header[0].e_phoff, header[0].e_phnum);
  const auto dynamic = std::ranges::find(segments, PT_DYNAMIC, &Segment::p_type);
  if (dynamic == segments.end() || std::ranges::count(segments, PT_INTERP, &Segment::p_type) > 0)
    return false;

  uint64_t names = 0;
  uint64_t names_size = 0;
  for (const Dynamic& entry : read_items<Dynamic>(read, dynamic->p_offset, 64)) {
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_STRTAB) names = entry.d_un.d_ptr;
    if (entry.d_tag == DT_STRSZ) names_size = entry.d_un.d_val;
  }
  // Loaders keep this table in their first segment, where addresses equal offsets.
  return read(names, std::min<uint64_t>(names_size, max_table_size)).find("_dl_debug_state") !=
         std::string::npos;
}

}  // namespace

ExecutableFormat ExecutableFormat::of(std::string_view header) {
  if (header.starts_with("#!")) return {.shebang = parse_shebang(header)};
  if (!header.starts_with(ELFMAG) || header.size() <= EI_CLASS) return {};
  return {.is_elf = true, .pointer_size = header[EI_CLASS] == ELFCLASS32 ? 4U : 8U};
}

bool is_dynamic_loader(const ReadAt& read) {
  // The kernel goes by the machine field and ignores the class, so a copy with a false class still counts.
  return is_loader_of_class<Elf64_Ehdr, Elf64_Phdr, Elf64_Dyn>(read) ||
         is_loader_of_class<Elf32_Ehdr, Elf32_Phdr, Elf32_Dyn>(read);
}

std::optional<ElfLinkage> ElfLinkage::of(const ReadAt& read) {
  constexpr uint64_t max_notes_size = 4096;
  constexpr std::string_view build_id_of_go("\4\0\0\0Go\0\0", 8);
  const auto header = read_items<Elf64_Ehdr>(read, 0, 1);
  if (header.empty() || header[0].e_ident[EI_CLASS] != ELFCLASS64) return std::nullopt;
  const auto segments = read_items<Elf64_Phdr>(read, header[0].e_phoff, header[0].e_phnum);
  const auto is_gos_note = [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_NOTE &&
           read(segment.p_offset, std::min(segment.p_filesz, max_notes_size)).find(build_id_of_go) !=
               std::string::npos;
  };
  return ElfLinkage{
      header[0].e_machine,
      std::ranges::count(segments, PT_INTERP, &Elf64_Phdr::p_type) == 0 && !is_dynamic_loader(read),
      std::ranges::any_of(segments, is_gos_note)};
}

ReadAt reader_of(std::string_view bytes) {
  return [bytes](uint64_t offset, size_t size) {
    return std::string(bytes.substr(std::min<uint64_t>(offset, bytes.size()), size));
  };
}

}  // namespace execgate
