#include "engine/settings/agent_settings.hpp"

#include <nlohmann/json.hpp>

#include "engine/wire/toml_text.hpp"

namespace execgate {
namespace {

using Json = nlohmann::json;

constexpr int deepest_settings = 64;

// Discarded where the text is no JSON. Copying and printing recurse, so depth is cut off.
Json parse_settings(std::string_view text) {
  const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth < deepest_settings; };
  return Json::parse(text, is_shallow, false, true);
}

const Json& member(const Json& object, std::string_view key) {
  static const Json missing;
  const auto found = object.find(key);
  return found == object.end() ? missing : *found;
}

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

void add_servers(const Json& servers, const Environment& environment, std::vector<AgentService>& services) {
  for (const Json& server : servers) {
    AgentService service;
    // Iterating over a lone string yields that string.
    for (const char* key : {"command", "args"}) {
      for (const Json& word : member(server, key)) {
        if (word.is_string()) service.argv.push_back(expanded(word.get<std::string>(), environment));
      }
    }
    for (const char* key : {"env", "environment"}) {
      for (const auto& [name, value] : member(server, key).items()) {
        if (value.is_string())
          service.environment.push_back(name + "=" + expanded(value.get<std::string>(), environment));
      }
    }
    if (!service.argv.empty()) services.push_back(std::move(service));
  }
}

void add_hook(const Json& command, std::vector<AgentService>& services) {
  if (command.is_string()) services.push_back({.shell_text = command.get<std::string>()});
}

}  // namespace

Result<std::vector<AgentService>> services_in(std::string_view file_name, std::string_view text,
                                              std::string_view workspace, const Environment& environment) {
  const Json settings =
      file_name.ends_with(".toml") ? parse_settings(TRY(toml_as_json(text))) : parse_settings(text);
  if (!settings.is_object()) return fail("it is no JSON object");
  std::vector<AgentService> services;
  for (const char* key : {"mcpServers", "mcp_servers", "mcp"})
    add_servers(member(settings, key), environment, services);
  add_servers(member(member(member(settings, "projects"), workspace), "mcpServers"), environment, services);
  for (const Json& event : member(settings, "hooks")) {
    for (const Json& group : event) {
      for (const Json& hook : member(group, "hooks")) add_hook(member(hook, "command"), services);
    }
  }
  add_hook(member(member(settings, "statusLine"), "command"), services);
  return services;
}

std::string with_claude_settings(std::string_view own, std::string_view users, const std::string& workspace) {
  const Json before = parse_settings(own);
  const Json theirs = parse_settings(users);
  const auto object_at = [](Json& parent, const std::string& key) -> Json& {
    if (!parent[key].is_object()) parent[key] = Json::object();
    return parent[key];
  };
  Json after = before.is_object() ? before : Json::object();
  for (const char* key :
       {"mcpServers", "theme", "editorMode", "hasCompletedOnboarding", "bypassPermissionsModeAccepted"}) {
    if (!member(theirs, key).is_null()) after[key] = member(theirs, key);
  }
  for (const char* key : {"mcpServers", "hasTrustDialogAccepted"}) {
    const Json& value = member(member(member(theirs, "projects"), workspace), key);
    if (!value.is_null()) object_at(object_at(after, "projects"), workspace)[key] = value;
  }
  // Else it asks whether to use the stand-in key, and suggests no.
  Json& approved = object_at(after, "customApiKeyResponses")["approved"];
  if (!approved.is_array()) approved = Json::array();
  if (std::count(approved.begin(), approved.end(), "proxy-managed") == 0) approved.push_back("proxy-managed");
  return after == before ? "" : after.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace execgate
