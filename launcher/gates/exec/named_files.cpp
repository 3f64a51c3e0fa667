#include "launcher/gates/exec/named_files.hpp"

#include "launcher/kernel/path_resolver.hpp"

namespace execgate {
namespace {

constexpr size_t max_text_size = size_t{1} << 18U;

Result<std::string> real_path_for(const Target& caller, std::string_view path) {
  return path_of(TRY(resolve_path(caller, AT_FDCWD, path, LastLink::follow)).get());
}

Result<std::string> read_text_for(const Target& caller, std::string_view path) {
  const Fd file = TRY(resolve_path(caller, AT_FDCWD, path, LastLink::follow));
  if (!S_ISREG(TRY(status_of(file.get())).st_mode)) return "";
  return read_all(TRY(open_file(fd_link(file.get()), O_RDONLY | O_NONBLOCK)).get(), max_text_size);
}

}  // namespace

std::optional<std::string> NamedFiles::real_path(std::string_view path) {
  auto found = real_path_for(caller_, path);
  return found ? std::optional(std::move(*found)) : std::nullopt;
}

std::string NamedFiles::read_text(std::string_view path) {
  return read_text_for(caller_, path).value_or("");
}

}  // namespace execgate
