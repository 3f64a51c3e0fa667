#pragma once

#include <map>

#include "engine/commands/command_judge.hpp"
#include "engine/commands/pattern.hpp"

namespace execgate {

inline std::vector<CommandRule> rules_of(const Words& patterns) {
  std::vector<CommandRule> rules;
  for (const auto& pattern : patterns) rules.push_back({.match = pattern});
  return rules;
}

// A judge over made-up files. A bare name is a genuine program, unless `files` says otherwise.
class JudgeBench : public ProgramFinder {
 public:
  JudgeBench() { policy.fallback = {Decision::ask}; }

  Policy policy;
  std::map<std::string, Program, std::less<>> files;
  std::map<std::string, std::string> links;  // what exists besides programs, and where it leads
  std::map<std::string, std::string> texts;
  std::string profile = "none";
  std::vector<AgentService> services;
  std::string cwd = "/ws";

  std::optional<Program> inspect(std::string_view path) override {
    const auto found = files.find(path);
    return found == files.end() ? std::nullopt : std::optional(found->second);
  }

  std::optional<std::string> real_path(std::string_view path) override {
    const auto found =
        links.find(clean_path(path.starts_with('/') ? std::string(path) : cwd + "/" + std::string(path)));
    return found == links.end() ? std::nullopt : std::optional(found->second);
  }
  std::string read_text(std::string_view path) override { return texts[std::string(path)]; }

  void add_script(const std::string& name, Words shebang) {
    const std::string path = "/usr/bin/" + name;
    files[name] =
        files[path] = {.path = path, .real_path = path, .genuine = true, .shebang = std::move(shebang)};
  }

  // `line` is a line of shell with no operators; its assignments change the environment.
  Command command(std::string_view line) {
    Command made{.program = {}, .argv = {}, .environment = start_, .cwd = cwd};
    for (auto& word : split_shell(line, ShellText::script).words) {
      if (made.argv.empty() && is_assignment(word.text)) {
        made.environment.set(Environment::name_of(word.text), Environment::value_of(word.text));
      } else {
        made.argv.push_back(std::move(word.text));
      }
    }
    const std::string& name = made.argv.at(0);
    const bool is_bare = name.find('/') == std::string::npos;
    const std::string path =
        is_bare ? "/usr/bin/" + name : clean_path(name[0] == '/' ? name : cwd + "/" + name);
    made.program =
        inspect(name).value_or(Program{.path = path, .real_path = path, .genuine = !is_within(path, "/ws")});
    return made;
  }

  CommandRuling judge(const Command& exec, const Standing& caller = {}) {
    if (!judge_)
      judge_.emplace(policy, CommandContext{*find_profile(profile), start_, "/ws", services, true});
    return judge_->judge(exec, caller, *this);
  }
  CommandRuling judge(std::string_view line, const Standing& caller = {}) {
    return judge(command(line), caller);
  }

  // Judges each line as a child of the one before, or in the same process where it starts with `=`. Gives
  // the last one's decision and basis.
  std::string chain(const Words& lines, Standing standing = {}) {
    Ruling ruling;
    for (std::string_view line : lines) {
      Command exec = command(line.substr(line.starts_with('=') ? 1 : 0));
      exec.same_process = line.starts_with('=');
      CommandRuling ruled = judge(exec, standing);
      ruling = std::move(ruled.ruling);
      standing = std::move(ruled.standing);
    }
    return std::string(name_of(ruling.decision)).append(" ").append(name_of(ruling.by));
  }

 private:
  Environment start_{{"HOME=/home/u", "PATH=/usr/bin"}};
  std::optional<CommandJudge> judge_;
};

}  // namespace execgate
