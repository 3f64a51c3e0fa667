#include "engine/settings/agent_settings.hpp"

#include "engine/secrets/credential.hpp"
#include "engine/settings/model_settings.hpp"

namespace execgate {
namespace {

using Type = SettingsNode::Type;

constexpr std::string_view file_keys[] = {"model_instructions_file",
                                          "experimental_instructions_file",
                                          "experimental_compact_prompt_file",
                                          "model_catalog_json",
                                          "config_file",
                                          "instructions",
                                          "plugin",
                                          "policyPaths",
                                          "adminPolicyPaths",
                                          "extensions"};
constexpr std::string_view claude_keys[] = {"mcpServers", "theme", "editorMode", "hasCompletedOnboarding",
                                            "bypassPermissionsModeAccepted"};
constexpr std::string_view claude_project_keys[] = {"mcpServers",
                                                    "hasTrustDialogAccepted",
                                                    "allowedTools",
                                                    "disabledMcpServers",
                                                    "enabledMcpjsonServers",
                                                    "disabledMcpjsonServers",
                                                    "hasClaudeMdExternalIncludesApproved",
                                                    "hasClaudeMdExternalIncludesWarningShown"};

// Expands `${NAME}` and `${NAME:-fallback}`.
std::string expanded(std::string_view text, const Environment& environment) {
  std::string out;
  for (size_t start = 0, end = 0;
       (end = text.find('}', start = text.find("${"))) != std::string_view::npos;) {
    const auto inner = text.substr(start + 2, end - start - 2);
    const size_t mark = inner.find(":-");
    const auto fallback =
        mark == std::string_view::npos ? text.substr(start, end + 1 - start) : inner.substr(mark + 2);
    out.append(text.substr(0, start)).append(environment.get(inner.substr(0, mark)).value_or(fallback));
    text.remove_prefix(end + 1);
  }
  return out.append(text);
}

// Of a string, or of a list of them.
Words texts_of(const SettingsNode& node) {
  if (node.type == Type::text) return {node.text};
  Words texts;
  for (const SettingsNode& item : node.items) {
    if (item.type == Type::text && item.key.empty()) texts.push_back(item.text);
  }
  return texts;
}

void add_servers(const SettingsNode& servers, const Environment& environment,
                 std::vector<AgentService>& services) {
  for (const SettingsNode& server : servers.items) {
    AgentService service;
    for (const char* key : {"command", "args"}) {
      for (const std::string& word : texts_of(server[key]))
        service.argv.push_back(expanded(word, environment));
    }
    for (const char* key : {"env", "environment"}) {
      for (const SettingsNode& variable : server[key].items)
        service.environment.push_back(variable.key + "=" + expanded(variable.text, environment));
    }
    if (server.has("cwd")) service.environment.push_back("PWD=" + expanded(server["cwd"].text, environment));
    if (!service.argv.empty()) services.push_back(std::move(service));
  }
}

void add_hook(const SettingsNode& command, std::vector<AgentService>& services) {
  if (command.type == Type::text) services.push_back({.shell_text = command.text});
}

// A "no" or an empty list of the user's does not undo an answer that was given inside.
void take_answers(const SettingsNode& users, std::span<const std::string_view> keys, SettingsNode& own) {
  for (const std::string_view key : keys) {
    const SettingsNode& value = users[key];
    const bool is_blank = value.text == "false" || (value.type == Type::list && value.items.empty());
    if (users.has(key) && !(is_blank && own.has(key))) own.make(key, value.type) = value;
  }
}

SettingsNode with_claude_settings(const SettingsNode& users, SettingsNode own) {
  if (own.type != Type::table) own = {};
  take_answers(users, claude_keys, own);
  for (const SettingsNode& project : users["projects"].items)
    take_answers(project, claude_project_keys, own.make("projects").make(project.key));
  // Else it asks whether to use the stand-in key, and suggests no.
  auto& approved = own.make("customApiKeyResponses").make("approved", Type::list).items;
  if (std::ranges::count(approved, placeholder, &SettingsNode::text) == 0)
    approved.push_back({"", Type::text, std::string(placeholder)});
  return own;
}

bool bears_on(std::string_view folder, std::string_view workspace) {
  return is_within(workspace, folder) || is_within(folder, workspace);
}

void add_missing_items(SettingsNode& table, const SettingsNode& more) {
  for (const SettingsNode& item : more.items) {
    if (!table.has(item.key)) table.items.push_back(item);
  }
}

}  // namespace

std::vector<AgentService> services_in(const SettingsNode& settings, std::string_view workspace,
                                      const Environment& environment) {
  std::vector<AgentService> services;
  for (const char* key : {"mcpServers", "mcp_servers", "mcp"})
    add_servers(settings[key], environment, services);
  add_servers(settings["projects"][workspace]["mcpServers"], environment, services);
  for (const SettingsNode& event : settings["hooks"].items) {
    for (const SettingsNode& group : event.items) {
      for (const SettingsNode& hook : group["hooks"].items) add_hook(hook["command"], services);
    }
  }
  for (const char* key : {"statusLine", "fileSuggestion"}) add_hook(settings[key]["command"], services);
  if (Words notify = texts_of(settings["notify"]); !notify.empty()) services.push_back({std::move(notify)});
  return services;
}

Words words_of_service(const AgentService& service) {
  Words words = service.argv;
  if (const Environment variables(service.environment); const auto folder = variables.get("PWD"))
    words.insert(words.begin(), {"cd", std::string(*folder)});
  words.emplace_back();
  char quote = 0;
  for (size_t at = 0; at < service.shell_text.size(); ++at) {
    const char c = service.shell_text[at];
    if (c == '\\' && quote != '\'' && at + 1 < service.shell_text.size()) {
      words.back() += service.shell_text[++at];
    } else if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? '\0' : c;
    } else if (quote == 0 && std::string_view(" \t\n;&|()<`").find(c) != std::string_view::npos) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  // The text of a `sh -c` has words of its own.
  for (size_t at = 1, count = words.size(); at < count; ++at) {
    if (words[at - 1] == "-c" || words[at - 1] == "-lc")
      std::ranges::move(words_of_service({.shell_text = words[at]}), std::back_inserter(words));
  }
  std::erase(words, "");
  return words;
}

Words files_named_in(const SettingsNode& settings) {
  Words files;
  for (const SettingsNode& item : settings.items) {
    if (std::ranges::count(file_keys, item.key) > 0)
      std::ranges::move(texts_of(item), std::back_inserter(files));
    if (item.key == "prompt" && item.text.starts_with("{file:"))
      files.push_back(item.text.substr(6, item.text.size() - 7));
    std::ranges::move(files_named_in(item), std::back_inserter(files));
  }
  for (std::string& file : files) file.erase(0, file.starts_with("file://") ? 7 : 0);
  return files;
}

Words imports_in(std::string_view markdown) {
  constexpr std::string_view blanks = " \t\r\n";
  Words paths;
  for (size_t at = 0; (at = markdown.find('@', at)) != std::string_view::npos; ++at) {
    if (at > 0 && blanks.find(markdown[at - 1]) == std::string_view::npos) continue;
    std::string path;
    while (at + 1 < markdown.size() && blanks.find(markdown[at + 1]) == std::string_view::npos) {
      at += markdown.substr(at + 1).starts_with("\\ ") ? 2 : 1;
      path += markdown[at];
    }
    if (!path.empty()) paths.push_back(path.substr(0, path.find('#')));
  }
  return paths;
}

void keep_only_workspace(SettingsNode& settings, const std::string& workspace) {
  settings.erase("githubRepoPaths");
  if (!settings.has("projects")) return;
  std::erase_if(settings.make("projects").items,
                [&](const auto& project) { return !bears_on(project.key, workspace); });
}

bool turn_off_own_sandbox(SettingsNode& settings) {
  const bool is_claudes = settings["sandbox"]["enabled"].text == "true";
  // Not `read-only`, which asks for more than execgate gives.
  const bool is_codexs = settings["sandbox_mode"].text == "workspace-write";
  if (is_claudes) override_setting(settings, "sandbox.enabled=false");
  if (is_codexs) override_setting(settings, "sandbox_mode=danger-full-access");
  return is_claudes || is_codexs;
}

SettingsNode settings_for_workspace(std::string_view file_name, SettingsNode users, const SettingsNode& own,
                                    const std::string& workspace) {
  keep_only_workspace(users, workspace);
  if (file_name.find('/') == std::string_view::npos) turn_off_own_sandbox(users);
  if (file_name == ".claude.json") return with_claude_settings(users, own);
  // The sandbox's environment has these, as placeholders unless the user passes them.
  if (file_name == ".env" || (file_name == "settings.json" && users.has("env"))) {
    std::erase_if((file_name == ".env" ? users : users.make("env")).items,
                  [](const SettingsNode& variable) { return is_service_key(variable.key); });
  } else if (file_name == "trustedFolders.json") {
    std::erase_if(users.items, [&](const SettingsNode& entry) {
      return !bears_on(entry.text == "TRUST_PARENT" ? folder_of(entry.key) : entry.key, workspace);
    });
    add_missing_items(users, own);
  } else if (file_name == "plugins/installed_plugins.json" && users.has("plugins")) {
    for (SettingsNode& plugin : users.make("plugins").items) {
      std::erase_if(plugin.items, [&](const SettingsNode& install) {
        return install.has("projectPath") && !bears_on(install["projectPath"].text, workspace);
      });
    }
  } else if (file_name == "config.toml" && own.has("projects")) {
    add_missing_items(users.make("projects"), own["projects"]);
  }
  return users;
}

void move_paths(SettingsNode& settings, const std::string& from, const std::string& to) {
  if (settings.key == "command" || settings.key == "args" || settings.key == "env") return;
  for (std::string* text : {&settings.key, &settings.text}) {
    if (is_within(*text, from)) text->replace(0, from.size(), to);
  }
  for (SettingsNode& item : settings.items) move_paths(item, from, to);
}

void override_setting(SettingsNode& settings, std::string_view entry) {
  const auto keys = split(Environment::name_of(entry), '.');
  const std::string_view value = Environment::value_of(entry);
  // Codex updates its catalogue of plugins at each start, unless they are off altogether.
  if (keys.back() == "plugins" && (settings.has("plugins") || settings["features"].has("plugins"))) return;
  SettingsNode* table = &settings;
  for (size_t at = 0; at + 1 < keys.size(); ++at) table = &table->make(keys[at]);
  table->make(keys.back(), value == "false" ? Type::literal : Type::text).text = value;
}

std::string with_sandbox_note(std::string_view instructions, std::string_view note) {
  constexpr std::string_view opening = "\n<execgate>\n";
  constexpr std::string_view closing = "</execgate>\n";
  std::string text(instructions);
  const size_t start = text.find(opening);
  if (const size_t end = text.find(closing, start); end != std::string::npos)
    text.erase(start, end + closing.size() - start);
  return text.append(opening).append(note).append(closing);
}

}  // namespace execgate
