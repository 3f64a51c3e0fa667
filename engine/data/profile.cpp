#include "engine/data/profile.hpp"

#include <algorithm>

namespace execgate {
namespace {

constexpr BuiltInTool claude_tools[] = {
    {"ugrep", "grep",
     "-G --ignore-files --hidden -I --encoding=* --exclude-dir=.git --exclude-dir=.svn --exclude-dir=.hg "
     "--exclude-dir=.bzr --exclude-dir=.jj --exclude-dir=.sl"},
    {"bfs", "find", "-S dfs -regextype findutils-default"},
    {"rg", "rg"}};
constexpr BuiltInTool codex_tools[] = {{"apply_patch", ""}, {"applypatch", ""}};

Profile claude_code() {
  return {
      .name = "claude-code",
      .programs = {"claude", "@anthropic-ai/claude-code"},
      .model_hosts = {"api.anthropic.com", "platform.claude.com"},
      .base_url_variables = {"ANTHROPIC_BASE_URL"},
      .credential_service = "anthropic",
      .state = {{"CLAUDE_CONFIG_DIR",
                 "",
                 ".claude",
                 {"settings.json", "CLAUDE.md", "keybindings.json", "agents", "commands", "output-styles"},
                 "skills",
                 "settings.json ../.claude.json"}},
      // The text of a tool's shell starts and ends with Claude Code's own words, which these are not.
      .housekeeping = {.commands = "git update-index *\ngit write-tree *\ngit read-tree *\ngit commit-tree *",
                       .shells = "* && env\nenv\n\\builtin echo '--- claude-code-snapshot-started ---'*",
                       .helpers = "env"},
      .variables = "GIT_CONFIG_PARAMETERS='safe.bareRepository=explicit'",
      .built_in_tools = claude_tools};
}

Profile codex() {
  return {.name = "codex",
          .programs = {"codex", "@openai/codex"},
          .model_hosts = {"api.openai.com", "auth.openai.com", "chatgpt.com"},
          .base_url_variables = {"OPENAI_BASE_URL"},
          .credential_service = "openai",
          .state = {{"CODEX_HOME",
                     "",
                     ".codex",
                     {"config.toml", "hooks.json", "AGENTS.md", "prompts", "rules"},
                     "skills",
                     "config.toml hooks.json"}},
          // Else its interface has a shared daemon run the commands. Older versions reject --no-daemon.
          .terminal_arguments = {"-c", "features.daemon_auto_start=false"},
          .housekeeping = {.commands = "bwrap --unshare-user --unshare-net --ro-bind / / /bin/true",
                           .trusted = "lsb_release -a",
                           .shells = "*# Snapshot file*",
                           .helpers = "awk '$2==\"on\"{print $1}'\nsed '/^$/d'\ntr -d ' '\nwc -l",
                           .tool_variable = "CODEX_THREAD_ID"},
          .built_in_tools = codex_tools};
}

Profile opencode() {
  return {
      .name = "opencode",
      .programs = {"opencode", "opencode-ai"},
      .state = {{"XDG_CONFIG_HOME",
                 "opencode",
                 ".config/opencode",
                 {"opencode.json", "opencode.jsonc", "AGENTS.md", "agent", "agents", "command", "commands"},
                 "skills",
                 "opencode.json opencode.jsonc"},
                {"XDG_DATA_HOME", "opencode", ".local/share/opencode"},
                {"XDG_STATE_HOME", "opencode", ".local/state/opencode"}},
      // For its shadow repository. A tool's shell holds the model's text alone, so no shell is listed.
      .housekeeping = {.commands = "git init\ngit add *\ngit rm --cached *\ngit write-tree\ngit read-tree *\n"
                                   "git checkout-index *\ngit checkout *\ngit gc *"}};
}

Profile gemini() {
  return {
      .name = "gemini",
      .programs = {"gemini", "@google/gemini-cli"},
      .model_hosts = {"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com",
                      "oauth2.googleapis.com"},
      .base_url_variables = {"GOOGLE_GEMINI_BASE_URL"},
      .credential_service = "google",
      .state = {{"GEMINI_CLI_HOME",
                 ".gemini",
                 ".gemini",
                 {"settings.json", "GEMINI.md", "commands"},
                 "skills",
                 "settings.json"}},
      .housekeeping = {.commands = "grep *", .shells = "ps *", .tool_variable = "GEMINI_CLI_IN_SHELL"},
      .variables =
          "GIT_CONFIG_COUNT=7\nGIT_CONFIG_KEY_0=credential.helper\nGIT_CONFIG_KEY_1=core.fsmonitor\n"
          "GIT_CONFIG_KEY_2=core.hooksPath\nGIT_CONFIG_KEY_3=core.sshCommand\nGIT_CONFIG_KEY_4=core.pager\n"
          "GIT_CONFIG_VALUE_4=cat\nGIT_CONFIG_KEY_5=core.editor\nGIT_CONFIG_KEY_6=sequence.editor"};
}

Profile grok_build() {
  return {.name = "grok-build",
          .programs = {"grok", "@xai-official/grok"},
          .model_hosts = {"api.x.ai", "auth.x.ai", "cli-chat-proxy.grok.com"},
          .credential_service = "xai",
          .state = {{"GROK_HOME", "", ".grok", {"config.toml", "AGENTS.md"}, "skills", "config.toml"}}};
}

}  // namespace

std::span<const Profile> all_profiles() {
  static const Profile profiles[] = {{.name = "none"}, claude_code(), codex(),
                                     grok_build(),     opencode(),    gemini()};
  return profiles;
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

const Profile* find_profile(std::string_view name) {
  const auto profiles = all_profiles();
  const auto found = std::ranges::find(profiles, name, &Profile::name);
  return found == profiles.end() ? nullptr : &*found;
}

bool names_agent(const Profile& profile, std::string_view word) {
  const auto package = word.substr(0, word.find('@', 1));
  return std::ranges::any_of(profile.programs,
                             [&](const auto& name) { return name == base_name(word) || name == package; });
}

}  // namespace execgate
