#include "engine/secrets/secret_spotting.hpp"
#include "engine/settings/settings_filter.hpp"
#include "engine/settings/tool_settings.hpp"
#include "launcher/setup/home_setup.hpp"

namespace execgate {
namespace {

constexpr size_t max_settings_size = 4 << 20;

class ToolSettingsCarrier {
 public:
  explicit ToolSettingsCarrier(HomeSetup& home) : home_(home) {}

  Result<> carry(const home_places::SettingsFile& file, const HomePlace& place,
                 const Environment& additions = {}) {
    const std::string source = place.own.empty() ? "" : home_.source(place.users);
    struct stat status{};
    if (!source.empty()) ::stat(source.c_str(), &status);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) &&
        (additions.entries().empty() || place.own.empty()))
      return {};
    if (S_ISDIR(status.st_mode)) return carry_folder(source, place.own);
    auto content = filtered(file, place, S_ISREG(status.st_mode) ? read_file(source, max_settings_size) : "",
                            source, additions);
    if (!content) {
      report_not_carried(place.users, content.error());
      return {};
    }
    if (&file == cargo_settings_ && !home_.plan.replaces_home && shows_cargo_settings(source, *content))
      return {};
    const std::string version = change_stamp(status);
    if (home_.files.is_new_version(place.own, version)) report_removed_secrets(place.users, content->removed);
    return home_.files.write(place.own, version, content->content);
  }

 private:
  Result<> carry_folder(const std::string& source, const std::string& own) {
    for (const std::string& name : list_folder(source).value_or(Words{})) {
      if (name.ends_with(".gradle") || name.ends_with(".kts"))
        TRY(carry({name}, {path_in(source, name), path_in(own, name)}));
    }
    return {};
  }

  Result<FilteredFile> filtered(const home_places::SettingsFile& file, const HomePlace& place,
                                const Result<std::string>& bytes, const std::string& source,
                                const Environment& additions) {
    if (!bytes) return Failure(bytes.error());
    const SettingsFormat format = settings_format_of(file.format.empty() ? file.path : file.format);
    if (format == SettingsFormat::text) return without_secrets(place.users, *bytes);
    const bool is_users = !source.empty() && !home_.is_writable(source);
    ToolSettings settings = TRY(read_tool_settings(file, format, *bytes, home_.request.environment,
                                                   is_users ? &home_.secrets : nullptr));
    if (is_users) {
      for (const std::string& entry : settings.moved.entries()) {
        if (!home_.moved.get(Environment::name_of(entry)))
          home_.moved.set(Environment::name_of(entry), Environment::value_of(entry));
      }
      for (const std::string& entry : settings.certificates.entries())
        follow_certificates(Environment::name_of(entry), home_.expand_home(Environment::value_of(entry)));
      // Yarn 1 lets the variable count only where its own file is silent.
      if (const auto named = home_.secrets.authorities.get("npm_config_cafile");
          named && file.path == ".yarnrc") {
        settings.root.erase("cafile");
        home_.variables.set("npm_config_cafile", *named);
      }
    }
    for (const std::string& entry : additions.entries()) {
      settings.root.items.insert(settings.root.items.begin(),
                                 {std::string(Environment::name_of(entry)), SettingsNode::Type::text,
                                  std::string(Environment::value_of(entry))});
    }
    return FilteredFile{print_settings(format, settings.root), std::move(settings.removed)};
  }

  void follow_certificates(std::string_view variable, const std::string& path) {
    const std::string source = path.starts_with('/') ? home_.source(path) : "";
    if (source.empty()) return;
    const auto holds_no_key = [&] {
      const auto text = read_plain_file(source);
      return text && text->find("PRIVATE KEY") == std::string::npos;
    };
    if (home_.plan.rules.may_read(source) || holds_no_key()) home_.plan.grant_reading(path);
    if (!home_.is_writable(source) && !home_.given_variable(variable) &&
        !home_.secrets.authorities.get(variable))
      home_.secrets.authorities.set(variable, path);
  }

  // Cargo also looks in the folders above the workspace, and stops at a file that it cannot read.
  bool shows_cargo_settings(const std::string& source, const FilteredFile& copy) {
    const std::string& workspace = home_.request.loaded.workspace;
    if (!is_within(workspace, home_.plan.home) || source.empty()) return false;
    if (copy.removed.empty() && placeholder_in(copy.content).empty() &&
        !holds_secret(read_plain_file(source).value_or("")))
      return home_.plan.grant_reading(source);
    if (::access(path_in(workspace, "Cargo.toml").c_str(), F_OK) == 0) {
      home_.plan.warnings.push_back(fmt::format(
          "cargo will stop at {}, which is closed because it holds a secret. Move that to credentials.toml",
          shell_quoted(source)));
    }
    return false;
  }

  HomeSetup& home_;
  const home_places::SettingsFile* cargo_settings_ = &*std::ranges::find(
      home_places::settings, home_places::cargo_settings.path, &home_places::SettingsFile::path);
};

// The one that npm would read outside.
std::string npm_global_settings(const HomeSetup& home) {
  if (const auto named = home.given_variable("npm_config_globalconfig"))
    return path_in(home.plan.home, *named);
  for (const std::string_view folder : split(home.request.environment.get("PATH").value_or(""), ':')) {
    const std::string node = path_in(folder, "node");
    if (!node.starts_with('/') || ::access(node.c_str(), X_OK) != 0) continue;
    const std::string beside = path_in(folder_of(folder_of(locate(node).real)), "etc/npmrc");
    if (::access(beside.c_str(), F_OK) == 0 && !home.is_writable(beside)) return beside;
    break;
  }
  return "/etc/npmrc";
}

}  // namespace

Result<> carry_tool_settings(HomeSetup& home) {
  TRY(show_users_libraries(home));
  // Or zsh opens with its questions for new users.
  if (home.folder.status(".zshrc").st_mode == 0 &&
      home.given_variable("SHELL").value_or("").ends_with("/zsh"))
    TRY(home.folder.write(".zshrc", ""));
  ToolSettingsCarrier carrier(home);
  for (const home_places::SettingsFile& file : home_places::settings) {
    if (file.path != home_places::pnpm_settings.path) TRY(carrier.carry(file, home.file_place(file.path)));
  }
  const std::string prefix(home_places::install_prefix);
  TRY(home.folder.make_folder(prefix + "/lib"));  // or `npm ls -g` fails
  TRY(carrier.carry({"", ".npmrc", "", home_places::npm_folders},
                    {npm_global_settings(home), prefix + "/etc/npmrc"},
                    Environment({"prefix=" + home.inside(prefix)})));

  // It is read first for the store that it may name. pnpm would pass over that store, since no hard link can
  // reach it from the workspace, and make another in the workspace.
  const HomePlace pnpm = home.file_place(home_places::pnpm_settings.path);
  const std::string source = home.source(pnpm.users);
  if (!source.empty() && !home.is_writable(source) && !home.moved.get("npm_config_store_dir")) {
    const auto settings = read_tool_settings(home_places::pnpm_settings, SettingsFormat::npmrc,
                                             read_plain_file(source).value_or(""), {});
    if (const auto store = settings ? settings->moved.get("npm_config_store_dir") : std::nullopt)
      home.moved.set("npm_config_store_dir", *store);
  }
  const HomePlace store = home.place(home_places::pnpm_store);
  const bool keeps_path = store.own.empty() || home.is_writable(store.users) ||
                          (home.plan.replaces_home &&
                           (is_within(store.users, home.plan.home) || !home.source(store.users).empty()));
  return carrier.carry(home_places::pnpm_settings, pnpm,
                       Environment({"store-dir=" + (keeps_path ? store.users : home.inside(store.own)),
                                    "global-dir=" + home.inside(prefix + "/pnpm"),
                                    "global-bin-dir=" + home.inside(prefix + "/bin")}));
}

}  // namespace execgate
