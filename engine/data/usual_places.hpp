#pragma once

#include <array>
#include <string_view>

// What ordinary work needs beyond the workspace.
namespace execgate::usual_places {

// /var and /run are named piece by piece, because they also hold services' data and secrets.
constexpr auto system = std::to_array<std::string_view>(
    {"/usr", "/etc", "/opt", "/proc", "/sys", "/nix/store", "/gnu/store", "/snap",
     "/home/linuxbrew/.linuxbrew", "/var/lib/dpkg", "/var/lib/apt", "/var/lib/rpm", "/var/lib/pacman",
     "/var/lib/ca-certificates", "/var/cache/apt", "/var/cache/fontconfig", "/var/cache/man",
     "/run/systemd/resolve", "/etc/resolv.conf"});

// Links into /usr on most systems.
constexpr auto beside_usr =
    std::to_array<const char*>({"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"});

// Folders on PATH that are large or slow to list, and whose links lead to nothing that is not granted.
constexpr auto self_contained =
    std::to_array<std::string_view>({"/usr/bin", "/usr/sbin", "/bin", "/sbin", "/nix/store", "/gnu/store",
                                     "/snap", "/home/linuxbrew/.linuxbrew"});
// Windows' folders on PATH under WSL, each of which takes milliseconds to list.
constexpr std::string_view windows_drive = "/mnt/c";

constexpr auto devices = std::to_array<std::string_view>(
    {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx"});

constexpr auto container_marks =
    std::to_array<const char*>({"/.dockerenv", "/run/.containerenv", "/run/secrets/kubernetes.io"});

// A folder that a variable names, or else a place in the home folder.
struct Movable {
  std::string_view variable;
  std::string_view in_home;
};

// Version managers, whose programs on PATH only lead to the real ones. None of these holds a login.
constexpr auto toolchains = std::to_array<Movable>({
    {"RUSTUP_HOME", ".rustup"},
    {"PYENV_ROOT", ".pyenv"},
    {"RBENV_ROOT", ".rbenv"},
    {"ASDF_DATA_DIR", ".asdf"},
    {"VOLTA_HOME", ".volta"},
    {"MISE_DATA_DIR", ".local/share/mise"},
    {"UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"},
    {"", ".local/share/pnpm/global"},
    {"", ".local/lib"},
    {"", ".nvm/nvm.sh"},
    {"", ".nvm/alias"},
    {"", ".tool-versions"},
});

// What belongs to an installation, beside its bin folder. Its settings do not.
constexpr auto beside_programs = std::to_array<std::string_view>(
    {"lib", "lib64", "libexec", "include", "share", "pyvenv.cfg", "conda-meta"});
// Marks of an installation that is needed whole: Go's and Java's.
constexpr auto whole_installation_marks = std::to_array<std::string_view>({"pkg/tool", "lib/modules"});

// Each is pointed at a folder of the sandbox's own.
constexpr auto caches = std::to_array<Movable>({
    {"XDG_CACHE_HOME", ".cache"},
    {"npm_config_cache", ".npm"},
    {"PNPM_HOME", ".local/share/pnpm"},
    {"YARN_GLOBAL_FOLDER", ".yarn/berry"},
    {"BUN_INSTALL_CACHE_DIR", ".bun/install/cache"},
    {"CARGO_HOME", ".cargo"},
    {"GOPATH", "go"},
    {"GRADLE_USER_HOME", ".gradle"},
    {"NUGET_PACKAGES", ".nuget/packages"},
    {"CCACHE_DIR", ".cache/ccache"},
});
// These follow one of the above unless the user has set them.
constexpr auto cache_overrides =
    std::to_array<std::string_view>({"NPM_CONFIG_CACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR", "GOCACHE",
                                     "GOMODCACHE", "YARN_CACHE_FOLDER", "COREPACK_HOME", "DENO_DIR"});

// In the home folder; every agent reads it.
constexpr std::string_view common_skills = ".agents/skills";

}  // namespace execgate::usual_places
