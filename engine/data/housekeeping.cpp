#include "engine/data/housekeeping.hpp"

namespace execgate {
namespace {

constexpr BuiltInTool claude_tools[] = {
    {"ugrep", "grep",
     "-G --ignore-files --hidden -I --encoding=* --exclude-dir=.git --exclude-dir=.svn --exclude-dir=.hg "
     "--exclude-dir=.bzr --exclude-dir=.jj --exclude-dir=.sl"},
    {"bfs", "find", "-S dfs -regextype findutils-default"},
    {"rg", "rg"}};
constexpr BuiltInTool codex_tools[] = {{"apply_patch", ""}, {"applypatch", ""}};

// The text of a tool's shell starts and ends with Claude Code's own words, which these are not.
constexpr AgentPrograms claude_programs{
    .housekeeping = {.commands = "git update-index *\ngit write-tree *\ngit read-tree *\ngit commit-tree *",
                     .shells = "* && env\nenv\n\\builtin echo '--- claude-code-snapshot-started ---'*",
                     .helpers = "env",
                     .tool_shell = {"* eval * && pwd -P >| *", " eval ", " && pwd -P >| ", true}},
    .variables = "GIT_CONFIG_PARAMETERS='safe.bareRepository=explicit'",
    .built_in_tools = claude_tools};

constexpr AgentPrograms codex_programs{
    .housekeeping = {.commands = "bwrap --unshare-user --unshare-net --ro-bind / / /bin/true",
                     .trusted = "lsb_release -a",
                     .shells = "*# Snapshot file*",
                     .helpers = "awk '$2==\"on\"{print $1}'\nsed '/^$/d'\ntr -d ' '\nwc -l",
                     .tool_variable = "CODEX_THREAD_ID",
                     .tool_shell = {"__CODEX_SNAPSHOT_*\n\nexec *", "\n\nexec "}},
    .built_in_tools = codex_tools};

// For its shadow repository. A tool's shell holds the model's text alone, so no shell is listed.
constexpr AgentPrograms opencode_programs{
    .housekeeping = {.commands = "git init\ngit add *\ngit rm --cached *\ngit write-tree\ngit read-tree *\n"
                                 "git checkout-index *\ngit checkout *\ngit gc *"}};

constexpr AgentPrograms gemini_programs{
    .housekeeping = {.commands = "grep *",
                     .shells = "ps *",
                     .tool_variable = "GEMINI_CLI_IN_SHELL",
                     .tool_shell = {"*_bgpids_file=* EXIT\n*\n)\n__code=$?*", " EXIT\n", "\n)\n__code=$?"}},
    .variables =
        "GIT_CONFIG_COUNT=7\nGIT_CONFIG_KEY_0=credential.helper\nGIT_CONFIG_KEY_1=core.fsmonitor\n"
        "GIT_CONFIG_KEY_2=core.hooksPath\nGIT_CONFIG_KEY_3=core.sshCommand\nGIT_CONFIG_KEY_4=core.pager\n"
        "GIT_CONFIG_VALUE_4=cat\nGIT_CONFIG_KEY_5=core.editor\nGIT_CONFIG_KEY_6=sequence.editor"};

}  // namespace

AgentPrograms programs_of_agent(std::string_view name) {
  if (name == "claude-code") return claude_programs;
  if (name == "codex") return codex_programs;
  if (name == "opencode") return opencode_programs;
  if (name == "gemini") return gemini_programs;
  return {};
}

const Housekeeping& common_housekeeping() {
  static constexpr Housekeeping common{
      .commands =
          "git --version\ngit version\ngit rev-parse *\ngit rev-list *\ngit status *\ngit log *\ngit show *\n"
          "git diff *\ngit diff-files *\ngit diff-index *\ngit diff-tree *\ngit ls-files *\ngit ls-tree *\n"
          "git cat-file *\ngit grep *\ngit check-ignore *\ngit check-attr *\ngit merge-base *\ngit show-ref "
          "*\n"
          "git for-each-ref *\ngit symbolic-ref *\ngit config *\ngit remote\ngit remote -v\ngit remote "
          "get-url *\n"
          "git branch --show-current\ngit branch --list *\ngit worktree list *\nrg *\nps *\npgrep *\nwhich "
          "*\n"
          "git blame *\ngit describe *\ngit name-rev *\ngit hash-object *\ngit var *\ngit stash list *\n"
          "git check-ref-format *\nuname *\ngetconf *\ngsettings get *\n"
          "tmux -V\ntmux show *\ntmux show-options *\ntmux show-environment *\ntmux display-message *\n"
          // The shell script by which a package manager starts an agent.
          "dirname *\nbasename *\nreadlink *\nsed -e 's,\\\\,/,g'",
      .helpers = "ps *\ngit-lfs filter-process"};
  return common;
}

}  // namespace execgate
