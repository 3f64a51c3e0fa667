#pragma once

#include <memory>

#include "launcher/gates/exec/program_index.hpp"

namespace execgate {

// Where one run keeps the library and its socket. Removed with this object.
class ShimFolder {
 public:
  static Result<std::unique_ptr<ShimFolder>> create(const Environment& environment,
                                                    const std::string& workspace,
                                                    const std::string& last_resort);
  ~ShimFolder();

  const std::string& path() const { return path_; }
  const std::string& library() const { return library_; }
  const std::string& socket() const { return socket_; }
  // The value of SHIM_VARIABLE.
  std::string address_with(std::string_view token) const;
  // The loader skips a library that it cannot load, and would run the program unguarded.
  Result<> check_library() const;

 private:
  explicit ShimFolder(std::string path);
  Result<> write_library();

  std::string path_, library_, socket_;
  FileStamp stamp_;
};

}  // namespace execgate
