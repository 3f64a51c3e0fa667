#pragma once

#include "engine/base/policy.hpp"
#include "engine/commands/exec.hpp"

namespace execgate {

// Covers what a command starts, but for the programs that its caller chose.
struct Grant {
  Words free_words{};   // arguments that no rule spelled out, among which a command line could be
  Words assignments{};  // the caller's, as arguments or in the environment
  Words added_to_path{};
  bool is_for_reading = false;  // it covers only the tool's own reading, and a pager
};

// A command, kept so that its own re-execs are known for what they are.
struct Origin {
  std::string name;
  Words arguments;
  std::string cwd;
  std::string script;       // its real path, where it is one
  std::string fed_program;  // what `xargs` starts, with more arguments than are written
  Words added_to_path;
  Words decided_rules{};                 // the ids of rules that were approved for it, or that except it
  std::optional<Basis> re_exec_basis{};  // for its re-execs, where it has no grant
  // What a rule spelled out in the text of a shell that has no grant, since it runs other text too.
  std::vector<Words> spelled_commands{};
  bool is_carrier = false;
  bool only_reads = false;
  bool chooses = false;            // its caller chose what it starts
  bool accepts_variables = false;  // it was allowed with `children: "judge"`

  static Origin of(const Exec& exec);
};

// How an exec stands to the caller's grant and origin.
struct Inherited {
  std::optional<Basis> by{};
  bool continues_origin = false;  // it is the origin's own re-exec, interpreter or helper
  bool is_spelled_out = false;    // it is one of the origin's `spelled_commands`
};

Inherited inherited_by(const Exec& exec);

// Gives `standing` what an allow or an approval of the exec passes on. `spelled_out` is how many of its
// arguments the allow rule holds without a star: what those choose, the rule's author chose.
void pass_grant(const Exec& exec, size_t spelled_out, Standing& standing, Origin& origin);

// The part of the caller's grant that an exec passes on, once it has inherited it.
std::shared_ptr<const Grant> remaining_grant(const Exec& exec, const Inherited& inherited);

// Whether the caller is the root command, and the exec is what that command goes on to be.
bool continues_root(const Exec& exec, const Inherited& inherited);

Choice choice_of(const Exec& exec);

}  // namespace execgate
