#pragma once

#include <optional>

#include "launcher/base/io.hpp"

namespace execgate {

// A folder that a sandbox can write, also at this moment. Paths are relative to it, and no link in it is
// followed.
class UntrustedFolder {
 public:
  static constexpr size_t max_file_size = 256 << 20;

  // Makes it if it is missing.
  static Result<UntrustedFolder> open(const std::string& path);

  // All zero where it is missing.
  struct stat status(std::string_view path) const;
  // Nothing unless it is a regular file.
  std::optional<std::string> read(std::string_view path, size_t limit = max_file_size) const;
  // Empty unless it is a link.
  std::string link_text(std::string_view path) const;
  Words list(std::string_view path) const;

  // These make the folders on the way, and replace whatever is in the way.
  Result<> write(std::string_view path, std::string_view content, mode_t mode = 0600) const;
  Result<> link(std::string_view path, const std::string& text) const;
  Result<> make_folder(std::string_view path) const;

  // Fails where `to` is a folder with something in it.
  Result<> move(std::string_view path, const UntrustedFolder& other, std::string_view to) const;
  void remove(std::string_view path) const;
  bool remove_if_empty(std::string_view path) const;

 private:
  explicit UntrustedFolder(Fd top) : top_(std::move(top)) {}
  // The folder that holds `path`. Empty, with errno set, where there is none.
  Fd parent_of(std::string_view path, bool makes_it = false) const;
  Fd open_entry(std::string_view path, int flags) const;

  Fd top_;
};

}  // namespace execgate
