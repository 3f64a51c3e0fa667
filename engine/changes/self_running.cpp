#include "engine/changes/self_running.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "engine/base/json_document.hpp"
#include "engine/commands/pattern.hpp"
#include "engine/commands/shell_words.hpp"
#include "engine/wire/git_config.hpp"

namespace execgate {
namespace {

struct SelfRunning {
  std::string_view kind;
  // Each matches a path's last names. One that ends in a slash is a folder, with all that is in it.
  std::string_view patterns;
};

constexpr SelfRunning self_running_files[] = {
    {git_hook_kind,
     ".husky/ .githooks/ .pre-commit-config.yaml lefthook*.y*ml .lefthook*.y*ml .lefthook/ .lintstagedrc* "
     "lint-staged.config.* .simple-git-hooks.* .hg/hgrc"},
    {"the shell's environment",
     ".envrc mise.toml .mise.toml mise.*.toml .mise.*.toml mise/config.toml .mise/config.toml"},
    {"an editor's tasks or settings",
     ".vscode/tasks.json .vscode/settings.json .vscode/launch.json *.code-workspace .zed/tasks.json "
     ".zed/settings.json .idea/runConfigurations/ .idea/workspace.xml .idea/watcherTasks.xml "
     ".idea/startup.xml .devcontainer/ .devcontainer.json .nvim.lua .nvimrc .lazy.lua .helix/languages.toml "
     ".exrc .dir-locals.el"},
    {"an agent's settings",
     ".claude/settings.json .claude/settings.local.json .claude/hooks/ .claude/agents/ .claude/commands/ "
     ".claude/skills/ "
     ".mcp.json .vscode/mcp.json .codex/ "
     ".gemini/settings.json .gemini/hooks/ .gemini/extensions/ .gemini/policies/ .gemini/.env opencode.json "
     "opencode.jsonc .opencode/plugin*/ .opencode/tool*/ .cursor/mcp.json .cursor/hooks.json .github/hooks/ "
     ".grok/ .pi/settings.json .pi/extensions/ .cursor/cli.json .windsurf/hooks.json .kiro/hooks/ "
     ".kiro/settings/ "
     ".roo/mcp.json .clinerules/hooks/ .qwen/settings.json .aider.conf.yml"},
    {"an install script",
     "package.json composer.json binding.gyp .npmrc .yarnrc .yarnrc.yml .yarn/releases/ .yarn/plugins/ "
     ".pnpmfile.*js bunfig.toml "
     "setup.py build.rs "
     ".cargo/config.toml .cargo/config"},
};

constexpr std::string_view install_scripts =
    "preinstall install postinstall prepublish preprepare prepare postprepare dependencies "
    "pnpm:devPreinstall "
    "pre-*-cmd post-*-cmd pre-autoload-dump post-autoload-dump";

using Names = std::vector<std::string_view>;

bool matches_pattern(const Names& names, const Names& pattern, bool is_folder) {
  const auto fits = [](std::string_view name, std::string_view glob) { return glob_matches(glob, name); };
  if (names.size() < pattern.size()) return false;
  if (is_folder) return !std::ranges::search(names, pattern, fits).empty();
  return std::ranges::equal(std::span(names).last(pattern.size()), pattern, fits);
}

std::string_view kind_in_git_folder(std::string_view part) {
  if (part.empty()) return git_settings_kind;
  const Names names = split(part, '/');
  if (names.size() > 1 && !may_hold_git_settings(folder_of(part))) return "";
  if (std::ranges::count(names, "hooks") > 0) return part.ends_with(".sample") ? "" : git_hook_kind;
  return is_listed("config config.worktree commondir attributes", names.back()) ? git_settings_kind : "";
}

using NamedValues = std::set<std::pair<std::string, std::string>>;

NamedValues git_values(std::string_view text) {
  NamedValues values;
  for (GitSetting& setting : parse_git_config(text)) {
    std::erase(setting.subsection, '"');
    values.emplace(fmt::format("{}.{}{}{}", setting.section, setting.subsection,
                               setting.subsection.empty() ? "" : ".", setting.key),
                   setting.value);
  }
  return values;
}

// What `git push -u` and `git checkout -b` append in most sessions. It goes by the text, so that nothing can
// ride along that only git's parser sees.
bool only_adds_upstreams(std::string_view before, std::string_view after) {
  if (!after.starts_with(before) || !before.ends_with('\n') || before.ends_with("\\\n") ||
      before.ends_with("\r\n"))
    return false;
  const auto fits = [](std::string_view line, std::string_view start, std::string_view end,
                       std::string_view marks) {
    const auto is_plain = [&](unsigned char c) {
      return std::isalnum(c) != 0 || marks.find(static_cast<char>(c)) != marks.npos;
    };
    return line.size() > start.size() + end.size() && line.starts_with(start) && line.ends_with(end) &&
           std::ranges::all_of(line.substr(start.size(), line.size() - start.size() - end.size()), is_plain);
  };
  const std::string_view added = after.substr(before.size());
  return added.starts_with('[') && std::ranges::all_of(split(added, '\n'), [&](std::string_view line) {
           return fits(line, "[branch \"", "\"]", "-_./") || fits(line, "\tremote = ", "", "-_") ||
                  fits(line, "\tmerge = refs/", "", "-_./");
         });
}

NamedValues script_values(std::string_view text) {
  if (text.empty()) return {};
  const auto document = JsonDocument::parse("", text);
  // The package manager's parser may take what this one does not.
  if (!document) return {{"scripts", std::string(text)}};
  NamedValues values;
  if (const JsonValue* scripts = document->root.find("scripts")) {
    for (const JsonValue& script : scripts->items) {
      if (any_glob_matches(install_scripts, script.key))
        values.emplace(script.key, text.substr(script.begin, script.end - script.begin));
    }
  }
  return values;
}

}  // namespace

std::optional<std::string_view> part_in_git_folder(std::string_view path) {
  for (size_t at = 0; (at = path.find(".git", at)) != std::string_view::npos; at += 4) {
    if (at > 0 && path[at - 1] != '/') continue;
    if (at + 4 == path.size()) return "";
    if (path[at + 4] == '/') return path.substr(at + 5);
  }
  return std::nullopt;
}

bool is_git_history(std::string_view part_in_git) {
  return !part_in_git.ends_with("/logs/HEAD") &&
         any_glob_matches("refs/* reftable/* packed-refs HEAD worktrees/*/HEAD", part_in_git);
}

bool may_hold_git_settings(std::string_view part_in_git) {
  const Names names = split(part_in_git, '/');
  if (names.empty() || names[0] == "hooks") return true;
  return is_listed("info modules worktrees", names[0]) &&
         std::ranges::none_of(names, [](auto name) { return is_listed("objects refs logs lfs", name); });
}

std::string_view self_running_kind(std::string_view path) {
  if (const auto part = part_in_git_folder(path)) return kind_in_git_folder(*part);
  struct Parsed {
    std::string_view kind;
    Names names;
    bool is_folder;
  };
  static const std::vector<Parsed> patterns = [] {
    std::vector<Parsed> all;
    for (const auto& [kind, list] : self_running_files) {
      for (const auto pattern : split(list, ' '))
        all.push_back({kind, split(pattern, '/'), pattern.ends_with('/')});
    }
    return all;
  }();
  const Names names = split(path, '/');
  for (const Parsed& pattern : patterns) {
    if (matches_pattern(names, pattern.names, pattern.is_folder)) return pattern.kind;
  }
  return "";
}

bool holds_self_running(std::string_view path) {
  const std::string start = std::string(base_name(path)) + "/";
  return std::ranges::any_of(self_running_files, [&](const SelfRunning& group) {
    return std::ranges::any_of(split(group.patterns, ' '),
                               [&](auto each) { return each.starts_with(start); });
  });
}

std::optional<Words> changed_settings(std::string_view path, std::string_view before,
                                      std::string_view after) {
  const bool is_git = part_in_git_folder(path) && is_listed("config config.worktree", base_name(path));
  if (!is_git && !is_listed("package.json composer.json", base_name(path))) return std::nullopt;
  if (is_git && only_adds_upstreams(before, after)) return Words();
  const auto values_of = is_git ? git_values : script_values;
  const NamedValues old_values = values_of(before);
  Words names;
  for (const auto& value : values_of(after)) {
    if (!old_values.contains(value) && (names.empty() || names.back() != value.first))
      names.push_back(value.first);
  }
  // A new repository has these, and they must not push others out of sight.
  std::erase_if(names, [](const std::string& name) {
    return any_glob_matches(
        "core.bare core.filemode core.logallrefupdates core.repositoryformatversion branch.*.merge "
        "remote.*.fetch",
        name);
  });
  // git may read what this parser does not, and the order of its settings matters.
  if (is_git && names.empty()) return std::nullopt;
  return names;
}

Words paths_that_git_runs(std::string_view config) {
  Words paths;
  for (const GitSetting& setting : parse_git_config(config)) {
    if (setting.section == "core" && is_listed("hookspath fsmonitor", setting.key))
      paths.push_back(clean_path(setting.value));
    if (setting.section.starts_with("include") && setting.key == "path")
      paths.push_back(clean_path((setting.value.starts_with('/') ? "" : ".git/") + setting.value));
  }
  return paths;
}

}  // namespace execgate
