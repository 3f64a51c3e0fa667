#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "engine/commands/command.hpp"
#include "launcher/gates/exec/executable_format.hpp"
#include "launcher/gates/exec/program_index.hpp"
#include "launcher/kernel/target.hpp"

namespace execgate {

struct ProgramFile {
  Program program;
  FileStamp stamp;
  ExecutableFormat format;
  bool is_unchangeable = false;  // the agent cannot make this path lead anywhere else
};

using ProgramFilePtr = std::shared_ptr<const ProgramFile>;

// Finds out what a file really is.
class ProgramInspector {
 public:
  using IsWritable = std::function<bool(const std::string& real_path)>;
  ProgramInspector(ProgramIndex index, IsWritable rules_allow_writing)
      : index_(std::move(index)), rules_allow_writing_(std::move(rules_allow_writing)) {}

  // `file` is what `path` led to, open with O_PATH. `path` is absolute, or empty for a file with no name.
  Result<ProgramFilePtr> inspect(const Target& target, int file, const std::string& path);
  const ProgramIndex& index() const { return index_; }
  void index_more(const Words& watched, const Words& allowed) {
    index_.add(watched, allowed);
    known_.clear();
    watched_interpreters_.reset();
  }
  // Whether some watched script is run by this interpreter.
  bool runs_a_watched_script(const FileId& interpreter);

 private:
  Result<ProgramFile> describe(const Target& target, int file, const FileStamp& stamp,
                               const std::string& path) const;
  bool agent_can_change(const View& view, const std::string& real_path) const;
  bool is_unchangeable(const View& view, const std::string& path) const;
  bool is_unchanged_on_path(const View& view, const ProgramFile& file) const;

  ProgramIndex index_;
  IsWritable rules_allow_writing_;
  std::unordered_map<std::string, ProgramFilePtr> known_;
  std::optional<std::set<FileId>> watched_interpreters_;
};

// The files that one command names. Each is looked at once, so that the engine and the check after the
// exec see the same.
class CommandFiles : public ProgramFinder {
 public:
  CommandFiles(ProgramInspector& inspector, const Target& target, std::string cwd)
      : inspector_(inspector), target_(target), cwd_(std::move(cwd)) {}

  std::optional<Program> inspect(std::string_view path) override;
  std::optional<std::string> real_path(std::string_view path) override;
  std::string read_text(std::string_view path) override;
  Result<ProgramFilePtr> find(std::string_view path);
  // For a file that is open already. `folder` is the real path that a relative `path` starts from.
  Result<ProgramFilePtr> adopt(int file, std::string_view path, std::string_view folder);

  const std::map<std::string, ProgramFilePtr, std::less<>>& seen() const { return seen_; }
  // Set where it could not tell what a file is, which the engine takes for no file.
  const std::optional<Error>& failure() const { return failure_; }

 private:
  void note_failure(const Error& error);

  ProgramInspector& inspector_;
  const Target& target_;
  std::string cwd_;
  std::map<std::string, ProgramFilePtr, std::less<>> seen_;
  std::optional<Error> failure_;
};

}  // namespace execgate
