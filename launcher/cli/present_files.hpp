#pragma once

#include <functional>

#include "engine/commands/command.hpp"
#include "launcher/base/io.hpp"
#include "launcher/base/location.hpp"

namespace execgate {

// The files as they are now, for a command in `cwd` that is judged without being run.
class PresentFiles : public ProgramFinder {
 public:
  // Describes a program by its absolute path.
  using Inspect = std::function<std::optional<Program>(const std::string& path)>;
  explicit PresentFiles(std::string cwd, const Inspect* inspect = nullptr)
      : cwd_(std::move(cwd)), inspect_(inspect) {}

  std::optional<Program> inspect(std::string_view path) override {
    return inspect_ != nullptr ? (*inspect_)(path_in(cwd_, path)) : std::nullopt;
  }
  std::optional<std::string> real_path(std::string_view path) override {
    auto found = execgate::real_path(path_in(cwd_, path));
    return found ? std::optional(std::move(*found)) : std::nullopt;
  }
  std::string read_text(std::string_view path) override {
    return read_regular_file(path_in(cwd_, path), size_t{1} << 20U, Links::follow).value_or("");
  }

 private:
  std::string cwd_;
  const Inspect* inspect_;
};

}  // namespace execgate
