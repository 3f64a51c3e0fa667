#include <algorithm>

#include "engine/commands/pattern.hpp"
#include "engine/policy/import/imported_policy.hpp"
#include "engine/settings/settings_tree.hpp"

namespace execgate {
namespace {

// `Tool`, or `Tool(content)`.
struct Permission {
  std::string_view source;
  Decision decision;
  std::string_view tool;
  std::string content{};  // empty for every use of the tool
};

Permission parse_permission(std::string_view source, Decision decision) {
  const size_t open = source.ends_with(')') ? source.find('(') : std::string_view::npos;
  Permission permission{source, decision, source.substr(0, open)};
  const auto inner =
      open == std::string_view::npos ? "" : trimmed(source.substr(open + 1, source.size() - open - 2));
  for (size_t at = 0; inner != "*" && at < inner.size(); ++at) {
    const bool escapes =
        inner[at] == '\\' && at + 1 < inner.size() && is_listed("( ) \\", inner.substr(at + 1, 1));
    permission.content += inner[escapes ? ++at : at];
  }
  return permission;
}

class ClaudeCodeImport {
 public:
  explicit ClaudeCodeImport(std::string_view home) : home_(home) {}

  Result<> add_file(const AgentFile& file) {
    const SettingsNode root = TRY(parse_settings(SettingsFormat::json, file.bytes));
    const SettingsNode& permissions = root["permissions"];
    if (root.type != SettingsNode::Type::table || permissions.type != SettingsNode::Type::table)
      return fail("\"permissions\" must be an object");
    // `/path` starts at the project for a project's settings, and else beside the file.
    const auto folder = folder_of(file.path);
    base_ = base_name(folder) == ".claude" && folder_of(folder) != home_ ? folder_of(folder) : folder;
    if (permissions.has("defaultMode")) mode_ = permissions["defaultMode"].text;
    for (const Decision decision : {Decision::allow, Decision::ask, Decision::deny}) {
      for (const auto& rule : TRY(texts_in(permissions, name_of(decision))))
        add(parse_permission(rule, decision));
    }
    for (const auto& path : TRY(texts_in(permissions, "additionalDirectories")))
      open_path(path, &Policy::write, path);
    const SettingsNode& network = root["sandbox"]["network"];
    for (const auto& host : TRY(texts_in(network, "allowedDomains")))
      add_host(host, &Policy::allow_network, host);
    for (const auto& host : TRY(texts_in(network, "deniedDomains")))
      add_host(host, &Policy::deny_network, host);
    if (root["sandbox"].has("filesystem"))
      out_.skip("sandbox.filesystem", "copy its paths to \"filesystem\"");
    return {};
  }

  ImportedPolicy finish() && {
    Policy& policy = out_.policy;
    const Decision unlisted = mode_ == "bypassPermissions" ? Decision::allow
                              : mode_ == "dontAsk"         ? Decision::deny
                                                           : Decision::ask;
    policy.fallback = {every_command_.value_or(unlisted)};
    policy.network = {denies_fetching_ ? Decision::deny : unlisted};
    policy.file_write = {
        every_edit_.value_or(mode_ == "plan" || mode_ == "dontAsk" ? Decision::deny : Decision::allow)};
    if (every_command_.value_or(Decision::allow) != Decision::allow) policy.allow.clear();
    if (every_command_ == Decision::deny) policy.ask.clear();
    if (!is_listed("default manual acceptEdits plan dontAsk bypassPermissions", mode_))
      out_.warn(mode_, "has no counterpart: what no rule decides raises a question");
    if (!every_edit_ && policy.file_write.decision == Decision::allow &&
        !is_listed("acceptEdits bypassPermissions", mode_))
      out_.warn("defaultMode",
                "is wider: the workspace is writable, since \"ask\" would stop every write of a build too");
    if (policy.fallback.decision != Decision::allow)
      out_.warn("defaultMode", "is narrower: commands that only read, such as ls, need an allow rule too");
    return std::move(out_).finish();
  }

 private:
  static Result<Words> texts_in(const SettingsNode& parent, std::string_view key) {
    const SettingsNode& list = parent[key];
    const auto is_text = [](const SettingsNode& item) { return item.type == SettingsNode::Type::text; };
    if (parent.has(key) &&
        (list.type != SettingsNode::Type::list || !std::ranges::all_of(list.items, is_text)))
      return fail("\"{}\" must be a list of strings", key);
    Words texts;
    for (const SettingsNode& item : list.items) texts.push_back(item.text);
    return texts;
  }

  void add(const Permission& rule) {
    if (rule.tool == "Bash") return add_bash(rule);
    if (rule.tool == "WebFetch") return add_fetch(rule);
    if (is_listed("Read Edit Write MultiEdit", rule.tool)) return add_file_rule(rule);
    out_.skip(rule.source, "it is for one of the agent's own tools; leave it in the agent's settings");
  }

  void add_bash(const Permission& rule) {
    if (rule.content.empty()) {
      every_command_ = std::max(every_command_.value_or(Decision::allow), rule.decision);
      if (rule.decision != Decision::allow)
        out_.warn(rule.source, "becomes the default, and the rules that it overrode are dropped");
      return;
    }
    std::string pattern = rule.content;
    // After a slash, the prefix is the start of a path or a URL.
    if (pattern.ends_with(":*"))
      pattern.replace(pattern.size() - 2, 2, pattern.ends_with("/:*") ? "*" : " *");
    if (pattern.ends_with(":**")) pattern.pop_back();
    out_.add_command(rule.source, rule.decision, {.match = std::move(pattern)});
  }

  void add_fetch(const Permission& rule) {
    const std::string_view domain = std::string_view(rule.content).substr(rule.content.find(':') + 1);
    if (rule.decision == Decision::ask)
      return out_.skip(rule.source, "hosts are asked about only as a whole");
    if (!rule.content.empty() && !rule.content.starts_with("domain:"))
      return out_.skip(rule.source, "it names no domain");
    if (!rule.content.empty() && domain != "*") {
      if (add_host(rule.source,
                   rule.decision == Decision::allow ? &Policy::allow_network : &Policy::deny_network, domain))
        out_.warn(rule.source, "now holds for every program, not only for the agent's fetches");
    } else if (rule.decision == Decision::deny) {
      denies_fetching_ = true;
      out_.warn(rule.source, "is wider: it closes the network to every program");
    } else {
      out_.skip(rule.source, "it would open the whole network to every program");
    }
  }

  bool add_host(std::string_view source, std::vector<Entry> Policy::* list, std::string_view domain) {
    return out_.add_entry(source, list, (domain.starts_with("*.") ? "*" : "") + std::string(domain));
  }

  // The agent's paths are gitignore patterns, in which `//` is the root.
  std::string path_of(std::string_view pattern) const {
    if (pattern.ends_with("/**")) pattern.remove_suffix(pattern == "//**" ? 2 : 3);
    if (pattern.starts_with("//")) return clean_path(pattern.substr(1));
    return clean_path(pattern.starts_with('/') ? base_ + std::string(pattern) : std::string(pattern));
  }

  void add_file_rule(const Permission& rule) {
    const bool reads = rule.tool == "Read";
    const std::string path = path_of(rule.content);
    const bool is_workspace = path == "." || path == "**";
    if (!reads && is_workspace) {
      every_edit_ = std::max(every_edit_.value_or(Decision::allow), rule.decision);
      out_.warn(rule.source, "now holds for every program's writes in the workspace");
    } else if (rule.decision == Decision::allow) {
      if (path.starts_with('/') || path.starts_with('~') || path.starts_with(".."))
        open_path(rule.source, reads ? &Policy::read : &Policy::write, path);
    } else if (!reads || is_workspace) {
      out_.skip(rule.source, reads ? "the workspace is always readable" : "a path cannot be made read-only");
    } else {
      hide_path(rule, path);
    }
  }

  void open_path(std::string_view source, std::vector<Entry> Policy::* list, const std::string& path) {
    if (clean_path(path) == "~" || is_within(home_, clean_path(path))) {
      out_.skip(source, "it would open the whole home folder, with its keys, to every program");
    } else if (out_.add_entry(source, list, path)) {
      out_.warn(source, "is wider: it opens the path to every program, not only to the agent's file tools");
    }
  }

  void hide_path(const Permission& rule, const std::string& path) {
    const bool is_at_any_depth = rule.content.find('/') == std::string::npos;
    if (out_.add_entry(rule.source, &Policy::hide, is_at_any_depth ? "**/" + path : path))
      out_.warn(rule.source, "is wider: no program can read or change the path, and nobody is asked");
  }

  std::string_view home_;
  std::string base_;
  std::string mode_ = "default";
  std::optional<Decision> every_command_;
  std::optional<Decision> every_edit_;
  bool denies_fetching_ = false;
  ImportedPolicy out_;
};

}  // namespace

Result<ImportedPolicy> import_claude_code(std::span<const AgentFile> files, std::string_view home) {
  ClaudeCodeImport reader(home);
  for (const AgentFile& file : files) {
    if (const auto added = reader.add_file(file); !added)
      return fail("{}: {}", printable(file.path), added.error().message);
  }
  return std::move(reader).finish();
}

}  // namespace execgate
