#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace execgate {

// One side of a change to a file or a link.
struct FileVersion {
  uint32_t mode = 0;                  // with the file's type
  std::optional<std::string> text{};  // none where it is too large to compare
};

struct FilePatch {
  std::string text;  // as git writes it
  size_t added = 0;
  size_t removed = 0;
  bool is_binary = false;
};

// A side that is absent did not exist. `same_content` spares the comparison where only the mode changed.
FilePatch patch_for(std::string_view path, const std::optional<FileVersion>& before,
                    const std::optional<FileVersion>& after, bool same_content);

}  // namespace execgate
