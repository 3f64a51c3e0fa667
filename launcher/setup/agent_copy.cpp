#include "launcher/setup/agent_copy.hpp"

#include <fnmatch.h>

#include "engine/settings/agent_settings.hpp"
#include "engine/settings/settings_filter.hpp"

namespace execgate {
namespace {

constexpr size_t max_setup_depth = 32;

// Other people's repositories, whose links could lead anywhere.
bool is_foreign(std::string_view name) {
  const auto parts = split(name, '/');
  return parts.size() > 2 &&
         (parts[0] == "plugins" || parts[0] == "extensions" || parts[0] == "node_modules" ||
          parts[0] == "git" || parts[0] == "installed-plugins");
}

// Published code has nothing of the user's, and needs its constants.
bool is_published(std::string_view name) {
  return name.find("node_modules/") != std::string_view::npos && !base_name(name).starts_with('.');
}

// Its keys, such as "jsonwebtoken", name packages.
bool is_package_file(std::string_view name) {
  return base_name(name).starts_with("package") || base_name(name).find("-lock.") != std::string_view::npos;
}

// Where a plugin keeps what it installs, and what it has gathered in every project.
bool is_plugins_data(std::string_view folder) {
  return folder_of(folder) == "plugins/data";
}

}  // namespace

bool matches_any_glob(const Words& globs, const std::string& name) {
  return std::ranges::any_of(
      globs, [&](const std::string& glob) { return ::fnmatch(glob.c_str(), name.c_str(), 0) == 0; });
}

std::string claude_project_name(std::string_view workspace) {
  std::string name;
  for (const unsigned char c : workspace) {
    // A dash for each UTF-16 unit.
    if (c < 0x80 || c >= 0xc0)
      name.append(c >= 0xf0 ? 2 : 1, std::isalnum(c) != 0 ? static_cast<char>(c) : '-');
  }
  return name;
}

Result<> SetupCopier::copy(const std::string& source, const std::string& name) {
  const std::string real = home_.source(source);
  return real.empty() || matches_any_glob(state_.logins, name) ? Result<>() : copy_entry(real, name, real);
}

Result<> SetupCopier::seed(const std::string& source, const std::string& name) {
  is_seeding_ = true;
  auto copied = copy(source, name);
  is_seeding_ = false;
  return copied;
}

// `source` is real but for its last name. `top` is where the last link led.
Result<> SetupCopier::copy_entry(const std::string& source, const std::string& name, const std::string& top) {
  struct stat status{};
  if (::lstat(source.c_str(), &status) != 0 || home_.plan.rules.hiding(source) != nullptr) return {};
  if (S_ISLNK(status.st_mode)) {
    const std::string real = home_.source(source);
    if (real.empty() || is_within(home_.plan.home, real) || (is_foreign(name) && !is_within(real, top)))
      return {};
    // Such a program finds its modules from where it really lies.
    if (base_name(folder_of(name)) == ".bin")
      return target_.files.link(own_path(name), read_link(source).value_or("."));
    return copy_entry(real, name, is_within(real, top) ? top : real);
  }
  if (S_ISREG(status.st_mode)) return copy_file(source, name, status);
  if (!S_ISDIR(status.st_mode) || open_folders_.size() == max_setup_depth ||
      std::ranges::count(open_folders_, FileId::of(status)) > 0)
    return {};
  open_folders_.push_back(FileId::of(status));
  Words entries = TRY(list_folder(source));
  const auto is_gathered = [](const std::string& entry) {
    return entry != "node_modules" && !is_package_file(entry);
  };
  if (is_plugins_data(name) && std::erase_if(entries, is_gathered) > 0) {
    if (target_.files.is_new_version(own_path(name), "data") && !target_.keeps_existing)
      report_not_carried(source, Error{"this plugin's data may be about other workspaces"});
    target_.files.skip(own_path(name), "data");
  }
  for (const std::string& entry : entries) {
    if (entry != ".git" && entry != "__pycache__")
      TRY(copy_entry(path_in(source, entry), path_in(name, entry), top));
  }
  open_folders_.pop_back();
  return {};
}

Result<> SetupCopier::copy_file(const std::string& source, const std::string& name,
                                const struct stat& status) {
  const std::string own = own_path(name);
  const std::string version = change_stamp(status) + target_.inside;
  if (name.ends_with(".md") && !is_foreign(name) && !is_seeding_) instruction_files.push_back(source);
  if (target_.files.is_current(own, version)) return {};
  if (target_.keeps_existing && name != ".claude.json" && target_.folder.status(own).st_mode != 0) return {};
  if (is_seeding_ && target_.files.is_sandboxes(own)) return {};

  Words removed;
  const auto bytes = read_regular_file(source, UntrustedFolder::max_file_size, Links::refuse);
  const auto content = bytes ? filtered(name, *bytes, removed) : Failure(bytes.error());
  const bool is_new = target_.files.is_new_version(own, version) && !is_seeding_;
  if (!content) {
    if (is_guard(name, bytes.value_or("hooks")))
      return fail("{}: {}. The agent would run without the hooks or rules in it", shell_quoted(source),
                  printable(content.error().message));
    if (is_new) report_not_carried(source, content.error());
    if (name != ".claude.json") target_.files.skip(own, version);
    return {};
  }
  if (is_new && target_.folder.read(own) != *content) report_removed_secrets(source, removed);
  // It is the sandbox's own file, which must outlast the user's.
  if (name == ".claude.json")
    return target_.folder.read(own) == *content ? Result<>() : target_.folder.write(own, *content);
  return target_.files.write(own, version, *content, (status.st_mode & S_IXUSR) | 0600);
}

Result<std::string> SetupCopier::filtered(const std::string& name, std::string_view bytes,
                                          Words& removed) const {
  if (is_published(name)) return std::string(bytes);
  const SettingsFormat format = is_package_file(name) ? SettingsFormat::text : settings_format_of(name);
  if (format != SettingsFormat::text) {
    const SettingsNode given = TRY(parse_settings(format, bytes));
    const std::string& workspace = home_.request.loaded.workspace;
    SettingsNode settings = settings_for_workspace(name, given, {}, workspace);
    // A copy is made only after a change, so the secrets themselves are gathered elsewhere.
    if (name == ".claude.json" || matches_any_glob(state_.service_files, name))
      SettingsSecrets().take_agent_headers(settings, name);
    removed = remove_secrets(settings, SecretHandling::replace);
    move_paths(settings, users_folder_, target_.inside);
    // A plugin's data stays as it was written.
    if (settings != given || !is_foreign(name)) {
      const auto own = parse_settings(format, target_.folder.read(own_path(name)).value_or(""));
      return print_settings(
          format, settings_for_workspace(name, std::move(settings), own.value_or(SettingsNode{}), workspace));
    }
  }
  FilteredFile file = TRY(without_secrets("", bytes));
  removed = std::move(file.removed);
  return std::move(file.content);
}

bool SetupCopier::is_guard(const std::string& name, std::string_view bytes) const {
  if (is_seeding_ || name == ".claude.json") return false;
  if (base_name(name) == "hooks.json" || matches_any_glob(state_.guards, name)) return true;
  std::string text(bytes);
  std::erase(text, '\0');
  const auto mentions = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  return name.find('/') == std::string::npos &&
         (mentions("hooks") || mentions("deny") || mentions("permission"));
}

}  // namespace execgate
