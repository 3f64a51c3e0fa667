#include <algorithm>

#include "engine/policy/import/imported_policy.hpp"
#include "engine/policy/policy_text.hpp"
#include "launcher/base/io.hpp"
#include "launcher/cli/policy_subcommands.hpp"
#include "launcher/state/places.hpp"

namespace execgate {
namespace {

constexpr size_t max_agent_file_size = size_t{1} << 20U;

// The workspace's are not among them, since an agent may have written those.
Result<Words> users_own_files(bool is_codex, const Places& places) {
  std::string folder(own_environment().get(is_codex ? "CODEX_HOME" : "CLAUDE_CONFIG_DIR").value_or(""));
  if (folder.empty()) folder = places.home + (is_codex ? "/.codex" : "/.claude");
  Words paths;
  for (const std::string& name : is_codex ? list_folder(folder + "/rules").value_or(Words()) : Words()) {
    if (name.ends_with(".rules")) paths.push_back(fmt::format("{}/rules/{}", folder, name));
  }
  std::ranges::sort(paths);
  const std::string settings = folder + (is_codex ? "/config.toml" : "/settings.json");
  if (::access(settings.c_str(), F_OK) == 0) paths.push_back(settings);
  if (paths.empty()) return fail("{} has no settings or rules; name the files to import", printable(folder));
  return paths;
}

Result<int> import_policy(const Arguments& arguments) {
  const Places places = TRY(Places::find());
  const bool is_codex = arguments.one("AGENT") == "codex";
  std::vector<AgentFile> files;
  for (const std::string& path :
       arguments.has("FILE") ? arguments.all("FILE") : TRY(users_own_files(is_codex, places))) {
    std::string bytes = TRY(read_file(path, max_agent_file_size));
    files.push_back({path.starts_with('/') ? path : TRY(real_path(".")) + "/" + path, std::move(bytes)});
  }
  const ImportedPolicy imported =
      TRY(is_codex ? import_codex(files) : import_claude_code(files, places.home));
  for (const std::string& warning : imported.warnings) report("warning: " + warning);
  TRY(write_all(STDOUT_FILENO, run_policy_text(imported.policy)));
  return 0;
}

}  // namespace

Subcommand policy_import_command() {
  return {
      "import",
      "Print an agent's own permission rules as a policy",
      {{"AGENT", "", "Whose rules to read", Option::Count::required, {"claude-code", "claude", "codex"}},
       {"FILE", "", "Its settings and rules files (default: those in your home folder)", Option::Count::any}},
      import_policy};
}

}  // namespace execgate
