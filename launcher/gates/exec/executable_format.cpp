#include "launcher/gates/exec/executable_format.hpp"

#include <elf.h>

#include <algorithm>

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

template <typename Header, typename Segment, typename Dynamic>
bool is_loader_of_class(int file) {
  constexpr size_t largest_table = size_t{1} << 16U;
  const auto header = read_items<Header>(file, 0, 1);
  if (header.empty() || header[0].e_type != ET_DYN) return false;
  const auto segments = read_items<Segment>(file, header[0].e_phoff, header[0].e_phnum);
  const auto dynamic = std::ranges::find(segments, PT_DYNAMIC, &Segment::p_type);
  if (dynamic == segments.end() || std::ranges::count(segments, PT_INTERP, &Segment::p_type) > 0)
    return false;

  uint64_t names = 0;
  uint64_t names_size = 0;
  for (const Dynamic& entry : read_items<Dynamic>(file, dynamic->p_offset, 64)) {
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_STRTAB) names = entry.d_un.d_ptr;
    if (entry.d_tag == DT_STRSZ) names_size = entry.d_un.d_val;
  }
  // Loaders keep this table in their first segment, where addresses equal offsets.
  const auto table = read_items<char>(file, names, std::min<uint64_t>(names_size, largest_table));
  return std::string_view(table.data(), table.size()).find("_dl_debug_state") != std::string_view::npos;
}

}  // namespace

ExecutableFormat ExecutableFormat::of(std::string_view header) {
  if (header.starts_with("#!")) return {.shebang = parse_shebang(header)};
  if (!header.starts_with(ELFMAG) || header.size() <= EI_CLASS) return {};
  return {.is_elf = true, .pointer_size = header[EI_CLASS] == ELFCLASS32 ? 4U : 8U};
}

bool is_dynamic_loader(int file) {
  // The kernel goes by the machine field and ignores the class, so a copy with a false class still counts.
  return is_loader_of_class<Elf64_Ehdr, Elf64_Phdr, Elf64_Dyn>(file) ||
         is_loader_of_class<Elf32_Ehdr, Elf32_Phdr, Elf32_Dyn>(file);
}

}  // namespace execgate
