#pragma once

#include <array>
#include <string_view>

// Where tools keep their settings and downloads. A path starts at the home folder, or at one of the
// `$VARIABLES` below. Lists are separated by spaces.
namespace execgate::home_places {

// A variable that moves one of the user's files or folders.
struct Variable {
  std::string_view name;
  std::string_view usual_path;
  std::string_view setting{};     // moves it too, in the tool's settings
  bool reading_suffices = false;  // so the user's is used where the sandbox may read it
};

constexpr auto variables = std::to_array<Variable>({
    {"XDG_CACHE_HOME", ".cache"},
    {"XDG_CONFIG_HOME", ".config"},
    {"XDG_DATA_HOME", ".local/share"},
    {"XDG_STATE_HOME", ".local/state"},
    {"npm_config_userconfig", ".npmrc", "", true},
    {"npm_config_cache", ".npm", "cache"},
    {"PNPM_HOME", "$XDG_DATA_HOME/pnpm"},
    {"npm_config_store_dir", "$PNPM_HOME/store", "store-dir"},
    {"YARN_CACHE_FOLDER", "$XDG_CACHE_HOME/yarn", "cache-folder"},
    {"YARN_GLOBAL_FOLDER", ".yarn/berry", "globalFolder"},
    {"COREPACK_HOME", "$XDG_CACHE_HOME/node/corepack"},
    {"BUN_INSTALL_CACHE_DIR", ".bun/install/cache"},
    {"DENO_DIR", "$XDG_CACHE_HOME/deno"},
    {"PLAYWRIGHT_BROWSERS_PATH", "$XDG_CACHE_HOME/ms-playwright", "", true},
    {"PIP_CONFIG_FILE", "$XDG_CONFIG_HOME/pip/pip.conf", "", true},
    {"PIP_CACHE_DIR", "$XDG_CACHE_HOME/pip", "cache-dir"},
    {"UV_CONFIG_FILE", "$XDG_CONFIG_HOME/uv/uv.toml", "", true},
    {"UV_CACHE_DIR", "$XDG_CACHE_HOME/uv", "cache-dir"},
    {"CARGO_HOME", ".cargo"},
    {"GOENV", "$XDG_CONFIG_HOME/go/env", "", true},
    {"GOPATH", "go", "GOPATH"},
    {"GOMODCACHE", "$GOPATH/pkg/mod", "GOMODCACHE"},
    {"GOCACHE", "$XDG_CACHE_HOME/go-build", "GOCACHE"},
    {"maven.repo.local", ".m2/repository", "localRepository", true},
    {"GRADLE_USER_HOME", ".gradle"},
    {"NUGET_PACKAGES", ".nuget/packages"},
    {"CCACHE_DIR", "$XDG_CACHE_HOME/ccache"},
    {"BUNDLE_USER_CONFIG", ".bundle/config", "", true},
    {"RIPGREP_CONFIG_PATH", ".ripgreprc", "", true},
    {"GH_CONFIG_DIR", "$XDG_CONFIG_HOME/gh", "", true},
    {"GIT_CONFIG_GLOBAL", ".gitconfig", "", true},
});

// The user's copy goes into the private home, without its secrets.
struct SettingsFile {
  std::string_view path;
  std::string_view format{};    // a file name of its format, where its own does not tell
  std::string_view moves{};     // the variables whose `setting` it may have
  std::string_view left_out{};  // other settings that name a folder of the user's to write in
};

constexpr std::string_view npm_folders =
    "prefix globalconfig logs-dir cache-dir state-dir global-dir global-bin-dir";
constexpr SettingsFile pnpm_settings{"$XDG_CONFIG_HOME/pnpm/rc", ".npmrc", "npm_config_store_dir",
                                     npm_folders};
constexpr SettingsFile bundler_settings{"$BUNDLE_USER_CONFIG", ".yml"};
constexpr SettingsFile cargo_settings{"$CARGO_HOME/config.toml", "", "", "target-dir build-dir"};

constexpr auto settings = std::to_array<SettingsFile>({
    {"$npm_config_userconfig", ".npmrc", "npm_config_cache npm_config_store_dir", npm_folders},
    pnpm_settings,
    {"$XDG_CONFIG_HOME/pnpm/config.yaml", "", "", "storeDir cacheDir stateDir globalDir globalBinDir"},
    {".yarnrc", "", "YARN_CACHE_FOLDER", "prefix global-folder"},
    {".yarnrc.yml", "", "YARN_GLOBAL_FOLDER", "cacheFolder"},
    {".bunfig.toml"},
    {".pip/pip.conf", "", "PIP_CACHE_DIR"},
    {"$PIP_CONFIG_FILE", "pip.conf", "PIP_CACHE_DIR"},
    {"$UV_CONFIG_FILE", ".toml", "UV_CACHE_DIR"},
    cargo_settings,
    {"$CARGO_HOME/config", ".toml", "", cargo_settings.left_out},
    {"$CARGO_HOME/credentials.toml"},
    {"$CARGO_HOME/credentials", ".toml"},
    {"$GOENV", "go/env", "GOPATH GOMODCACHE GOCACHE", "GOBIN GOTMPDIR"},
    {".m2/settings.xml", "", "maven.repo.local"},
    {".m2/toolchains.xml"},
    {"$GRADLE_USER_HOME/gradle.properties"},
    {"$GRADLE_USER_HOME/init.gradle"},
    {"$GRADLE_USER_HOME/init.gradle.kts"},
    {"$GRADLE_USER_HOME/init.d"},
    {".nuget/NuGet/NuGet.Config"},
    {".gemrc", ".yml"},
    {"$XDG_CONFIG_HOME/gem/gemrc", ".yml"},
    bundler_settings,
    {"$XDG_CONFIG_HOME/pypoetry/config.toml", "", "", "cache-dir"},
    {"$XDG_CONFIG_HOME/mise/config.toml"},
    {"$RIPGREP_CONFIG_PATH", ".txt"},
    {"$GH_CONFIG_DIR/config.yml"},
    {"$XDG_CONFIG_HOME/git/ignore"},
    {"$XDG_CONFIG_HOME/git/attributes"},
});

// Settings whose value is a file of certificates that the tool reads, and the variables that override them.
constexpr auto certificate_settings = std::to_array<Variable>({
    {"npm_config_cafile", "", "cafile"},
    {"PIP_CERT", "", "cert"},
    {"CARGO_HTTP_CAINFO", "", "cainfo"},
    {"YARN_CA_FILE_PATH", "", "caFilePath"},
    {"YARN_HTTPS_CA_FILE_PATH", "", "httpsCaFilePath"},
});

// The user's downloads, which the private view shows copy-on-write.
struct Store {
  std::string_view path;
  std::string_view left_out{};  // globs for what in it is not a download
};

// pnpm will not work in a project that was installed from a store at another path.
constexpr std::string_view pnpm_store = "$npm_config_store_dir";
// These put hard links to their files into projects.
constexpr auto linking_stores =
    std::to_array<std::string_view>({pnpm_store, "$UV_CACHE_DIR", "$BUN_INSTALL_CACHE_DIR"});

constexpr auto stores = std::to_array<Store>({
    {"$npm_config_cache/_cacache"},
    {pnpm_store},
    {"$XDG_CACHE_HOME/pnpm", "dlx"},
    {"$YARN_CACHE_FOLDER"},
    {"$YARN_GLOBAL_FOLDER"},
    {"$COREPACK_HOME"},
    {"$BUN_INSTALL_CACHE_DIR"},
    {"$PLAYWRIGHT_BROWSERS_PATH", "mcp* daemon cli* b"},
    {"$PIP_CACHE_DIR", "wheels"},
    {"$UV_CACHE_DIR", "sdists-* built-wheels-* builds-* environments-* interpreter-* logs"},
    {"$CARGO_HOME/registry"},
    {"$CARGO_HOME/git"},
    {"$GOMODCACHE"},
    {"$maven.repo.local"},
    {".m2/wrapper"},
    {"$GRADLE_USER_HOME/caches/modules-2"},
    {"$GRADLE_USER_HOME/wrapper"},
    {"$GRADLE_USER_HOME/jdks"},
    {"$NUGET_PACKAGES"},
    {"$XDG_CACHE_HOME/opencode"},
});

// Where the sandbox installs programs. The usual folders may be the user's own, which are read-only.
constexpr std::string_view install_prefix = ".local/sandbox";
// With paths below the prefix.
constexpr auto installers = std::to_array<Variable>({
    {"npm_config_globalconfig", "/etc/npmrc"},  // names the prefix; nvm objects to any other way
    {"PIPX_HOME", "/pipx"},
    {"PIPX_BIN_DIR", "/bin"},
    {"UV_TOOL_DIR", "/uv"},
    {"UV_TOOL_BIN_DIR", "/bin"},
    {"CARGO_INSTALL_ROOT", ""},
    {"GOBIN", "/bin"},
    {"PYTHONUSERBASE", ""},
    {"GEM_HOME", ""},
});

// An installer that changes one of these expects the user's shell to notice.
constexpr std::string_view shell_profiles = ".bashrc .bash_profile .profile .zshrc .zprofile";

}  // namespace execgate::home_places
