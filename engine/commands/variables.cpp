#include "engine/commands/variables.hpp"

#include <unordered_map>

#include "engine/commands/pattern.hpp"
#include "engine/data/profile.hpp"

namespace execgate {
namespace {

enum class Holds { program, code };

// Their value is a command, so `cat` and `true` are inert.
constexpr std::string_view program_variables =
    "PAGER MANPAGER EDITOR VISUAL BROWSER SHELL LESSOPEN LESSCLOSE SSH_ASKPASS SUDO_ASKPASS RSYNC_RSH "
    "GH_PAGER "
    "GH_EDITOR GH_BROWSER AWS_PAGER SYSTEMD_PAGER KUBE_EDITOR KUBECTL_EXTERNAL_DIFF GIT_PAGER GIT_EDITOR "
    "GIT_SEQUENCE_EDITOR GIT_EXTERNAL_DIFF GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS GIT_PROXY_COMMAND CC CXX CPP "
    "LD AR "
    "MAKE RUSTC RUSTDOC RUSTFMT RUSTC_WRAPPER RUSTC_WORKSPACE_WRAPPER CARGO_BUILD_RUSTC "
    "CARGO_BUILD_RUSTC_WRAPPER "
    "GOCACHEPROG ESBUILD_BINARY_PATH PIP_PYTHON UV_PYTHON";

// Their value is code, options that load code, or a place where code or settings are found.
constexpr std::string_view code_variables =
    "LD_PRELOAD LD_AUDIT LD_LIBRARY_PATH LD_ORIGIN_PATH GCONV_PATH OPENSSL_CONF OPENSSL_MODULES "
    "OPENSSL_ENGINES "
    "BASH_ENV ENV ZDOTDIR PS4 PROMPT_COMMAND HOME XDG_CONFIG_HOME NODE_OPTIONS NODE_PATH "
    "NODE_REPL_EXTERNAL_MODULE "
    "BUN_OPTIONS PYTHONPATH PYTHONHOME PYTHONSTARTUP PYTHONUSERBASE PYTHONBREAKPOINT PYTHONPYCACHEPREFIX "
    "PYTHONPLATLIBDIR PYTEST_ADDOPTS PYTEST_PLUGINS PIP_CONFIG_FILE PERL5OPT PERL5LIB PERLLIB PERL5DB "
    "RUBYOPT "
    "RUBYLIB GEM_PATH GEM_HOME BUNDLE_GEMFILE PHPRC PHP_INI_SCAN_DIR LUA_INIT LUA_PATH LUA_CPATH CLASSPATH "
    "JAVA_HOME JAVA_OPTS JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS MAVEN_OPTS GRADLE_OPTS "
    "DOTNET_STARTUP_HOOKS GIT_CONFIG GIT_CONFIG_PARAMETERS GIT_CONFIG_COUNT GIT_CONFIG_GLOBAL "
    "GIT_CONFIG_SYSTEM "
    "GIT_EXEC_PATH GIT_TEMPLATE_DIR GIT_DIR GIT_COMMON_DIR MAKEFILES GNUMAKEFLAGS GCC_EXEC_PREFIX "
    "COMPILER_PATH "
    "RUSTFLAGS RUSTDOCFLAGS CARGO_ENCODED_RUSTFLAGS CARGO_HOME RUSTUP_HOME GOFLAGS GOROOT GOENV TAR_OPTIONS "
    "RIPGREP_CONFIG_PATH WGETRC CURL_HOME KUBECONFIG DOCKER_CONFIG COREPACK_HOME YARN_YARN_PATH VIMINIT";

constexpr std::string_view code_variable_globs =
    "BASH_FUNC_* GIT_CONFIG_KEY_* GIT_CONFIG_VALUE_* CARGO_TARGET_*_RUNNER CARGO_TARGET_*_LINKER "
    "CARGO_ALIAS_*";

// npm and pnpm read `npm_config_NAME` in any case.
constexpr std::string_view npm_settings =
    "script_shell shell node_options userconfig globalconfig git editor browser call pnpmfile "
    "global_pnpmfile";

// What ordinary tools set for their children.
constexpr std::string_view usual_entries[] = {"SHELL=/bin/bash",
                                              "SHELL=/bin/sh",
                                              "SHELL=/usr/bin/bash",
                                              "SHELL=/usr/bin/sh",
                                              "EDITOR=vi",
                                              "GIT_DIR=.git",
                                              "GIT_EXEC_PATH=/usr/lib/git-core"};

// Options in such variables that load nothing.
constexpr std::string_view inert_options =
    "--max-old-space-size=* --max_old_space_size=* --no-warnings --enable-source-maps "
    "--experimental-vm-modules "
    "--no-deprecation --trace-warnings -Xmx* -Xms* -Dwarnings -mod=* -count=* -buildvcs=*";

// What shells and tools set for their own use.
constexpr std::string_view bookkeeping_globs =
    "_ _CC_* PWD OLDPWD SHLVL PATH LINES COLUMNS MAKEFLAGS MAKELEVEL MFLAGS MAKE_TERM* INIT_CWD NODE COLOR "
    "npm_command npm_*execpath npm_lifecycle_* npm_package_* npm_config_user_agent npm_config_*prefix "
    "npm_config_cache npm_config_init_module npm_config_node_gyp npm_config_noproxy npm_config_npm_version "
    "GIT_EXEC_PATH GIT_PREFIX GIT_INDEX_FILE GIT_AUTHOR_DATE VIRTUAL_ENV_PROMPT PS1";

std::optional<Holds> what_it_holds(std::string_view name) {
  static const auto table = [] {
    std::unordered_map<std::string_view, Holds> built;
    for (const auto each : split(program_variables, ' ')) built.emplace(each, Holds::program);
    for (const auto each : split(code_variables, ' ')) built.emplace(each, Holds::code);
    return built;
  }();
  static const auto globs = split(code_variable_globs, ' ');
  if (const auto found = table.find(name); found != table.end()) return found->second;
  if (std::ranges::any_of(globs, [&](auto glob) { return glob_matches(glob, name); })) return Holds::code;
  std::string lower(name.substr(0, 32));
  for (char& c : lower) c = c == '-' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const std::string_view setting = std::string_view(lower).substr(lower.starts_with("pnpm_") ? 1 : 0);
  if (setting.starts_with("npm_config_") && is_listed(npm_settings, setting.substr(11))) return Holds::code;
  return std::nullopt;
}

bool loads_code(std::string_view entry) {
  const auto name = Environment::name_of(entry);
  const auto value = Environment::value_of(entry);
  // Make passes its own flags down this way; only variables and `--eval` in it choose what runs.
  if (name == "MAKEFLAGS") return any_glob_matches("*--*ev* *E* *SHELL*=* *=*$*", value);
  const auto holds = what_it_holds(name);
  if (!holds || value.empty() || value == "/dev/null") return false;
  if (std::ranges::count(usual_entries, entry) > 0) return false;
  if (holds == Holds::program) return !is_listed("cat true false :", value);
  const auto is_inert = [](std::string_view option) {
    return any_glob_matches(inert_options, option) && printable(option) == option;
  };
  return !any_glob_matches("*OPTIONS *OPTS *FLAGS", name) ||
         !std::ranges::all_of(split(value, ' '), is_inert);
}

// npm tells each program that it starts where its settings are, even where that is the usual place.
bool is_npms_default(std::string_view entry, const Environment& start) {
  const auto name = Environment::name_of(entry);
  const auto value = Environment::value_of(entry);
  if (name == "npm_config_userconfig")
    return value == std::string(start.get("HOME").value_or("")) + "/.npmrc";
  constexpr std::string_view in_prefix = "/etc/npmrc";
  if (name != "npm_config_globalconfig" || !value.ends_with(in_prefix)) return false;
  const std::string programs = std::string(value.substr(0, value.size() - in_prefix.size())) + "/bin";
  return std::ranges::count(split(start.get("PATH").value_or(""), ':'), programs) > 0;
}

}  // namespace

StartingEnvironment::StartingEnvironment(Environment environment)
    : environment_(std::move(environment)),
      harmless_(environment_.entries().begin(), environment_.entries().end(),
                2 * environment_.entries().size()) {
  for (const Profile& profile : all_profiles()) {
    for (const auto entry : split(profile.variables, '\n')) harmless_.insert(entry);
  }
}

bool StartingEnvironment::is_changed(const Environment& now, std::string_view name) const {
  const auto value = now.get(name);
  return value && value != environment_.get(name);
}

Words StartingEnvironment::new_entries(const Environment& now) const {
  Words entries;
  for (const std::string& entry : now.entries()) {
    if (!harmless_.contains(entry) && std::ranges::count(usual_entries, entry) == 0 &&
        !any_glob_matches(bookkeeping_globs, Environment::name_of(entry)) &&
        !is_npms_default(entry, environment_))
      entries.push_back(entry);
  }
  return entries;
}

Words StartingEnvironment::changed_code_loaders(const Environment& now) const {
  Words changed;
  for (const std::string& entry : now.entries()) {
    if (!harmless_.contains(entry) && loads_code(entry) && !is_npms_default(entry, environment_))
      changed.push_back(entry);
  }
  return changed;
}

Words StartingEnvironment::added_to_path(const Environment& now) const {
  const auto before = split(environment_.get("PATH").value_or(""), ':');
  Words added;
  // Programs differ in which of several PATH entries they use.
  for (const std::string& entry : now.entries()) {
    if (!entry.starts_with("PATH=") || harmless_.contains(entry)) continue;
    const auto path = Environment::value_of(entry);
    if (path.empty() || any_glob_matches(":* *: *::*", path)) added.emplace_back(".");
    for (const auto folder : split(path, ':')) {
      if (std::ranges::count(before, folder) == 0) added.emplace_back(folder);
    }
  }
  return added;
}

bool loads_into_any_program(std::string_view entry) {
  return entry.starts_with("LD_") ||
         is_listed("GCONV_PATH BASH_ENV ENV ZDOTDIR", Environment::name_of(entry));
}

}  // namespace execgate
