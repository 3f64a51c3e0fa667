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
    {"NODENV_ROOT", ".nodenv"},
    {"GOENV_ROOT", ".goenv"},
    {"ASDF_DATA_DIR", ".asdf"},
    {"VOLTA_HOME", ".volta"},
    {"MISE_DATA_DIR", ".local/share/mise"},
    {"UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"},
    {"", ".local/share/pnpm/global"},
    {"", ".local/lib"},
    {"", ".gem/ruby"},
    {"", ".local/share/gem/ruby"},
    {"", ".tool-versions"},
});
// Variables that name an installation whose bin folder need not be on PATH.
constexpr auto installation_variables =
    std::to_array<std::string_view>({"JAVA_HOME", "GOROOT", "VIRTUAL_ENV"});

// What belongs to an installation, beside its bin folder. Its settings do not.
constexpr auto beside_programs = std::to_array<std::string_view>(
    {"lib", "lib64", "libexec", "include", "share", "pyvenv.cfg", "conda-meta"});
// Its certificates, and its compilers' libraries.
constexpr auto in_conda_environments = std::to_array<std::string_view>(
    {"ssl/cacert.pem", "ssl/cert.pem", "x86_64-conda-linux-gnu", "aarch64-conda-linux-gnu"});
// A program whose installation is needed whole, and a path that only the real one has. Both start at its top.
struct WholeInstallation {
  std::string_view program;
  std::string_view proof;
};
constexpr auto whole_installations = std::to_array<WholeInstallation>({
    {"bin/go", "pkg/tool"},
    {"bin/java", "lib/modules"},
    {"bin/mvn", "bin/m2.conf"},
    {"bin/flutter", "packages/flutter"},
    {"bin/gcloud", "lib/googlecloudsdk"},
    {"dotnet", "host/fxr"},
    {"zig", "lib/std"},
});
// A bin folder beside one of these was filled by an installer, and holds nothing of the user's.
constexpr auto environment_marks =
    std::to_array<std::string_view>({"pyvenv.cfg", "conda-meta", "include/node"});
// What a script may load from the folder that it lies in.
constexpr auto library_suffixes = std::to_array<std::string_view>(
    {".sh", ".bash", ".zsh", ".py", ".js", ".cjs", ".mjs", ".rb", ".pl", ".pm", ".jar", ".so", ".dll"});

// Root could read all that is in these, so what is not world-readable there is closed.
constexpr auto holding_secrets = std::to_array<std::string_view>({"/etc", "/opt"});
// Installed code, which can be a million files, is not searched for such secrets.
constexpr auto code_folders =
    std::to_array<std::string_view>({"node_modules", "site-packages", "dist-packages", "include", "lib",
                                     "lib64", "share", "pkgs", "alternatives"});

// ssh stops at one of these unless root or the user owns it, and the private view cannot show that root does.
constexpr auto checked_for_their_owner = std::to_array<std::string_view>(
    {"/etc/ssh/ssh_config.d", "/etc/crypto-policies/back-ends/openssh.config"});

// In the home folder; every agent reads it.
constexpr std::string_view common_skills = ".agents/skills";

}  // namespace execgate::usual_places
