#pragma once

#include "launcher/gates/exec/program_inspector.hpp"

namespace execgate {

// Also answers the engine's questions about a command's operands, as its caller would see them.
class NamedFiles final : public CommandFiles {
 public:
  NamedFiles(ProgramInspector& inspector, const Target& target, std::string cwd)
      : CommandFiles(inspector, target, std::move(cwd)), caller_(target) {}

  std::optional<std::string> real_path(std::string_view path) override;
  std::string read_text(std::string_view path) override;

 private:
  const Target& caller_;
};

}  // namespace execgate
