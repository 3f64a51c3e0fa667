#include "engine/wire/git_index.hpp"

namespace execgate {

Result<> each_indexed_path(std::string_view index, size_t hash_size,
                           const std::function<void(const std::string&)>& visit) {
  constexpr size_t header_size = 12;
  constexpr size_t status_size = 40;
  constexpr uint8_t has_more_flags = 0x40;
  const auto byte = [&](size_t at) -> size_t {
    return at < index.size() ? static_cast<uint8_t>(index[at]) : 0;
  };
  const auto number = [&](size_t at) {
    return byte(at) << 24U | byte(at + 1) << 16U | byte(at + 2) << 8U | byte(at + 3);
  };
  const size_t version = number(4);
  if (!index.starts_with("DIRC") || version < 2 || version > 4)
    return fail("it is no git index of a known version");
  std::string path;
  for (size_t left = number(8), entry = header_size; left > 0; --left) {
    const size_t flags = entry + status_size + hash_size;
    size_t at = flags + ((byte(flags) & has_more_flags) != 0 ? 4 : 2);
    size_t dropped = path.size();
    if (version == 4) {
      for (dropped = byte(at) & 0x7fU; (byte(at++) & 0x80U) != 0;)
        dropped = (dropped + 1) << 7U | (byte(at) & 0x7fU);
    }
    const size_t end = index.find('\0', at);
    if (end == std::string_view::npos || dropped > path.size()) return fail("the git index is damaged");
    path.resize(path.size() - dropped);
    visit(path.append(index.substr(at, end - at)));
    entry = version == 4 ? end + 1 : entry + (end - entry + 8) / 8 * 8;
  }
  return {};
}

}  // namespace execgate
