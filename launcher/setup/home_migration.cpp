#include "engine/settings/agent_settings.hpp"
#include "engine/settings/settings_filter.hpp"
#include "launcher/setup/agent_copy.hpp"
#include "launcher/setup/kept_logins.hpp"
#include "launcher/state/agent_files.hpp"

// Release 0.1.0 kept caches/WORKSPACE for each workspace, and agents/AGENT for all of them together.
// Sandboxes wrote both.
namespace execgate {
namespace {

constexpr int max_state_depth = 32;
constexpr size_t session_id_size = 36;

// Each lay at its path in the home folder, without the leading dot.
constexpr std::string_view old_caches[] = {
    ".cache", ".npm", ".local/share/pnpm", ".yarn/berry",    ".bun/install/cache",
    ".cargo", "go",   ".gradle",           ".nuget/packages"};

std::string old_cache_folder(const SetupRequest& request) {
  const std::string& workspace = request.loaded.workspace;
  return fmt::format("{}/caches/{:.64}-{:016x}", request.places.sandbox, printable(base_name(workspace)),
                     std::hash<std::string>{}(workspace));
}

class StateSplitter {
 public:
  StateSplitter(const HomeSetup& home, const UntrustedFolder& old, std::string from, std::string to)
      : home_(home),
        workspace_(home.request.loaded.workspace),
        old_(old),
        from_(std::move(from)),
        to_(std::move(to)) {}

  Words list(const std::string& path) const { return old_.list(path.empty() ? from_ : old_path(path)); }

  Result<> copy(const std::string& path, bool is_setting = false, int depth = 0) const {
    const struct stat status = old_.status(old_path(path));
    if (S_ISDIR(status.st_mode) && depth < max_state_depth) {
      for (const std::string& name : list(path)) TRY(copy(path_in(path, name), is_setting, depth + 1));
    }
    const auto content = old_.read(old_path(path), SIZE_MAX);
    if (!content) return {};
    if (!is_setting) return put(path, *content, status.st_mode);
    // These were copied from the user's, with a filter that missed secrets.
    const auto filtered = without_secrets(path, *content);
    return filtered ? put(path, filtered->content, status.st_mode) : Result<>();
  }

  // Claude Code's has a login, the user's servers and an entry for each project.
  Result<> copy_claude_file(const std::string& path) const {
    auto settings = parse_settings(SettingsFormat::json, old_.read(old_path(path)).value_or(""));
    if (!settings || settings->items.empty()) return {};
    keep_only_workspace(*settings, workspace_);
    for (const char* key : {"mcpServers", "projects"})
      remove_secrets(settings->make(key), SecretHandling::replace);
    return put(path, print_settings(SettingsFormat::json, *settings), 0);
  }

  Result<> copy_transcripts(const std::string& path, int depth = 0) {
    const std::string marked = old_.read(old_path(path + "/.project_root")).value_or("");
    if (base_name(path) == claude_project_name(workspace_) ||
        is_within(marked.substr(0, marked.find('\n')), workspace_)) {
      for (const std::string& name : list(path)) note_session(name);
      return copy(path);
    }
    if (depth > 0 && path.ends_with(".jsonl") &&
        started_here(old_.read(old_path(path), SIZE_MAX).value_or(""))) {
      note_session(path);
      return copy(path);
    }
    for (const std::string& name : depth < max_state_depth ? list(path) : Words{})
      TRY(copy_transcripts(path_in(path, name), depth + 1));
    return {};
  }

  // What names one of the transcripts' sessions: files by their names, and histories line by line.
  Result<> copy_session_records(const std::string& path) const {
    for (const std::string& name : list(path)) {
      if (names_session(name)) TRY(copy(path_in(path, name)));
    }
    if (!path.ends_with(".jsonl")) return {};
    const std::string history = old_.read(old_path(path)).value_or("");
    std::string kept;
    for (const std::string_view line : split(history, '\n')) {
      if (names_session(line) || line.find("\"project\":" + quoted_path() + '"') != std::string_view::npos)
        kept.append(line).append("\n");
    }
    return kept.empty() ? Result<>() : put(path, kept, 0);
  }

 private:
  std::string old_path(const std::string& path) const { return from_.empty() ? path : path_in(from_, path); }

  Result<> put(const std::string& path, std::string_view content, mode_t mode) const {
    const std::string own = path_in(to_, path);
    return home_.folder.status(own).st_mode != 0 ? Result<>()
                                                 : home_.folder.write(own, content, (mode & S_IXUSR) | 0600);
  }

  // As JSON, without the closing quote.
  std::string quoted_path() const {
    const std::string text = print_settings(SettingsFormat::json, {"", SettingsNode::Type::text, workspace_});
    return text.substr(0, text.rfind('"'));
  }

  bool started_here(std::string_view transcript) const {
    const std::string_view field =
        transcript.substr(std::min(transcript.find("\"cwd\":"), transcript.size()));
    return field.starts_with("\"cwd\":" + quoted_path() + '"') ||
           field.starts_with("\"cwd\":" + quoted_path() + '/');
  }

  void note_session(std::string_view name) {
    name = base_name(name).substr(0, base_name(name).rfind('.'));
    if (name.size() >= session_id_size) sessions_.emplace_back(name.substr(name.size() - session_id_size));
  }

  bool names_session(std::string_view text) const {
    return std::ranges::any_of(
        sessions_, [&](const std::string& id) { return text.find(id) != std::string_view::npos; });
  }

  const HomeSetup& home_;
  const std::string& workspace_;
  const UntrustedFolder& old_;
  std::string from_;
  std::string to_;
  Words sessions_;
};

}  // namespace

void migrate_caches(const HomeSetup& home) {
  const std::string path = old_cache_folder(home.request);
  if (::access(path.c_str(), F_OK) != 0) return;
  const auto old = UntrustedFolder::open(path);
  if (!old || old->list("").empty()) return;
  // The empty folder stays, as the sign that this workspace had the agents' old state.
  for (const std::string_view cache : old_caches)
    std::ignore = old->move(cache.substr(cache.starts_with('.') ? 1 : 0), home.folder, cache);
}

std::string old_state_folder(const Profile& profile, const StateFolder& state, const Places& places) {
  const std::string all = places.sandbox + "/agents/" + profile.name;
  return profile.state.size() > 1 ? path_in(all, state.variable) : all;
}

Result<> migrate_agent_state(const HomeSetup& home, const StateFolder& state, const std::string& own) {
  const SetupRequest& request = home.request;
  const Profile& profile = *request.loaded.profile;
  const std::string top = old_state_folder(profile, state, request.places);
  const std::string done = fmt::format("{}/migrated-{}-{}", home.records, profile.name, state.variable);
  if (::access(top.c_str(), F_OK) != 0 || ::access(done.c_str(), F_OK) == 0) return {};
  const auto old = TRY(UntrustedFolder::open(top));
  TRY(share_old_logins(profile, state, request.places));

  const bool was_used_here = ::access(old_cache_folder(request).c_str(), F_OK) == 0;
  const bool was_used_only_here =
      was_used_here && list_folder(request.places.sandbox + "/caches").value_or(Words{}).size() == 1;
  StateSplitter splitter(home, old, state.subfolder, own);
  const Words names = splitter.list("");
  for (const std::string& name : names) {
    if (matches_any_glob(state.records, name)) TRY(splitter.copy_transcripts(name));
  }
  for (const std::string& name : names) {
    if (matches_any_glob(state.logins, name)) continue;
    if (name.starts_with(".claude.json")) {
      if (name == ".claude.json") TRY(splitter.copy_claude_file(name));
    } else if (!matches_any_glob(state.records, name)) {
      if (was_used_here) TRY(splitter.copy(name, matches_any_glob(state.settings, name)));
    } else if (name.find(".db") == std::string::npos) {
      TRY(splitter.copy_session_records(name));
    } else if (was_used_only_here) {
      TRY(splitter.copy(name));
    } else if (was_used_here && name.ends_with(".db")) {
      report(
          fmt::format("{} keeps all workspaces' earlier conversations in one database. To open them, pass "
                      "--agent-state {}",
                      profile.name, shell_quoted(profile.state.size() > 1 ? folder_of(top) : top)));
    }
  }
  return replace_file(done, "");
}

}  // namespace execgate
