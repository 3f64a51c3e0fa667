#include "engine/export/agent_settings.hpp"
#include "engine/hosts/host_rule.hpp"

namespace execgate {
namespace {

// Claude Code's precedence is the policy's: deny, ask, allow, and then its mode.
class ClaudeCodePermissions {
 public:
  ClaudeCodePermissions(const Policy& policy, std::string_view workspace)
      : policy_(policy), workspace_(workspace) {}

  AgentSettings settings() && {
    add_commands();
    add_hosts();
    add_paths();
    settings_.skip_lists(
        policy_, {"allowNetwork", "denyNetwork", "filesystem.read", "filesystem.write", "filesystem.hide"},
        "Claude Code has no such permission");
    settings_.text = "{\n  \"permissions\": {\n";
    for (const Decision decision : {Decision::allow, Decision::ask, Decision::deny}) {
      const Words& rules = rules_[decision];
      settings_.text += fmt::format("    \"{}\": [{}{}],\n", name_of(decision), join(rules, ","),
                                    rules.empty() ? "" : "\n    ");
    }
    settings_.text +=
        fmt::format("    \"defaultMode\": \"{}\"\n  }}\n}}\n", never_asks() ? "dontAsk" : "default");
    return std::move(settings_);
  }

 private:
  bool never_asks() const { return policy_.fallback.decision == Decision::deny; }
  void add(Decision decision, std::string_view rule) {
    rules_[decision].push_back("\n      " + json_string(rule));
  }

  void add_commands() {
    if (policy_.fallback.decision == Decision::allow) add(Decision::allow, "Bash");
    for (const PlainRule& rule : plain_rules(policy_, settings_)) {
      if (never_asks() && rule.decision == Decision::ask) {
        settings_.warn(rule.key, rule.pattern, "is denied: under `default: deny` Claude Code asks nothing");
      }
      // To Claude Code a final ":*" means "and any arguments"; a second star keeps it a glob.
      add(rule.decision, fmt::format("Bash({}{})", rule.pattern, rule.pattern.ends_with(":*") ? "*" : ""));
    }
  }

  void add_hosts() {
    const Decision network = policy_.network.decision;
    if (network == Decision::allow) add(network, "WebFetch");
    if (network != Decision::ask) add(network, "WebSearch");
    if (network == Decision::deny && policy_.allow_network.empty()) {
      add(network, "WebFetch");
    } else if (network == Decision::deny && !never_asks()) {
      settings_.warn("capabilities.network", "deny",
                     "Claude Code will ask about unlisted hosts, as a deny would beat allowNetwork");
    }
    for (const Entry& entry : policy_.allow_network) add_host("allowNetwork", entry.text, Decision::allow);
    for (const Entry& entry : policy_.deny_network) add_host("denyNetwork", entry.text, Decision::deny);
  }

  void add_host(std::string_view key, const std::string& text, Decision decision) {
    using enum HostRule::Kind;
    const auto rule = HostRule::parse(text);
    if (!rule || rule->kind == range) return settings_.skip(key, text, "WebFetch rules take only names");
    if (rule->port != 0 || rule->kind == labels_below) {
      if (decision == Decision::allow)
        return settings_.skip(key, text, "a WebFetch rule would cover every port and depth");
      settings_.warn(key, text, "is wider: a WebFetch rule covers every port and depth");
    }
    const std::string domain =
        rule->kind == localhost ? "localhost" : (rule->kind == name ? "" : "*.") + rule->name;
    add(decision, rule->kind == everything ? "WebFetch" : fmt::format("WebFetch(domain:{})", domain));
  }

  void add_paths() {
    if (const Decision decision = policy_.file_write.decision; decision != Decision::ask) {
      add(decision, "Edit(./**)");
      if (decision == Decision::deny) add(decision, fmt::format("Edit({}/**)", pattern_for(workspace_)));
    }
    for (const Entry& entry : policy_.read)
      add_path("filesystem.read", entry.text, Decision::allow, {"Read"});
    for (const Entry& entry : policy_.write)
      add_path("filesystem.write", entry.text, Decision::allow, {"Read", "Edit"});
    for (const Entry& entry : policy_.hide)
      add_path("filesystem.hide", entry.text, Decision::deny, {"Read", "Edit"});
  }

  // A gitignore pattern, which "//" ties to the root. One that starts with "./" would move with Claude Code's
  // current folder, and match its name at any depth.
  static std::string pattern_for(std::string_view path, bool has_wildcards = false) {
    std::string pattern = "/";
    for (const char c : path == "/" ? "" : path) {
      if (std::string_view(has_wildcards ? "?[]()" : "*?[]()").find(c) != std::string_view::npos)
        pattern += '\\';
      pattern += c;
    }
    return pattern;
  }

  void add_path(std::string_view key, const std::string& path, Decision decision,
                std::initializer_list<std::string_view> tools) {
    if (path.find('\\') != std::string::npos || (path + "/").find("/../") != std::string::npos)
      return settings_.skip(key, path, "Claude Code would read it as a pattern");
    const std::string pattern = pattern_for(path, key == "filesystem.hide");
    for (const std::string_view tool : tools) {
      if (path != "/") add(decision, fmt::format("{}({})", tool, pattern));
      add(decision, fmt::format("{}({}/**)", tool, pattern));
    }
  }

  const Policy& policy_;
  std::string_view workspace_;
  AgentSettings settings_;
  std::map<Decision, Words> rules_;
};

}  // namespace

AgentSettings claude_code_settings(const Policy& policy, std::string_view workspace) {
  return ClaudeCodePermissions(policy, workspace).settings();
}

}  // namespace execgate
