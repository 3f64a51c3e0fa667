#include "launcher/sandbox/landlock.hpp"

#include <linux/landlock.h>
#include <sys/syscall.h>

#include <algorithm>

#include "launcher/base/io.hpp"

namespace execgate {
namespace {

// Newer than the system's headers.
constexpr uint64_t right_to_truncate = 1ULL << 14U;
constexpr uint64_t right_to_control_devices = 1ULL << 15U;
constexpr uint64_t right_to_reach_sockets = 1ULL << 16U;
constexpr uint64_t signal_scope = 1ULL << 1U;
struct RulesetAttributes {
  uint64_t files;
  uint64_t network;
  uint64_t scopes;
};

constexpr int oldest_abi = 2;
constexpr int abi_with_device_control = 5;

constexpr uint64_t read_rights =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr uint64_t content_rights =
    LANDLOCK_ACCESS_FS_WRITE_FILE | right_to_truncate | right_to_control_devices;
constexpr uint64_t file_rights = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | content_rights;
// Never granted: a new device file would be a way to the disk itself.
constexpr uint64_t device_making_rights = LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK;

uint64_t rights_known_to(int abi) {
  return ((LANDLOCK_ACCESS_FS_REFER << 1U) - 1) |
         (abi >= Landlock::abi_with_truncation ? right_to_truncate : 0) |
         (abi >= abi_with_device_control ? right_to_control_devices : 0);
}

}  // namespace

Result<int> Landlock::find_abi() {
  // Asked once, so that all parts of a run go by the same answer.
  static const auto answer = [] {
    const long version = ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
    return std::pair(version, errno);
  }();
  const auto [abi, code] = answer;
  if (abi >= oldest_abi) return static_cast<int>(abi);
  const char* cause = abi >= 0 ? "this kernel's Landlock is too old; Linux 5.19 or later is needed"
                      : code == EOPNOTSUPP
                          ? "Landlock is turned off; add it to the kernel's lsm= boot option"
                          : "Landlock is missing from this kernel, or a seccomp profile blocks it";
  return fail("files cannot be confined: {}. To go on with files unconfined, pass --no-filesystem", cause);
}

Result<Landlock> Landlock::create(uint64_t handled, uint64_t scopes) {
  const RulesetAttributes attributes{handled, 0, scopes};
  return Landlock(TRY(owned(::syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0),
                            "cannot make a Landlock ruleset")),
                  handled);
}

Result<Landlock> Landlock::for_signals_only() {
  return create(0, signal_scope);
}

Result<Landlock> Landlock::for_files(int abi, const PathRules& rules, Brokering brokering,
                                     FilterVariant filter, const View& view) {
  // The private view's datagram sockets are real ones. Those that the sandbox binds itself need no rule.
  const uint64_t socket_rights =
      view.is_private() && abi >= abi_with_socket_paths ? right_to_reach_sockets : 0;
  Landlock landlock =
      TRY(create(rights_known_to(abi) | socket_rights, abi >= abi_with_scopes ? signal_scope : 0));
  // bind() is the one change that cannot be done in the caller's stead.
  const uint64_t write_rights = brokering == Brokering::none
                                    ? ~(device_making_rights | right_to_reach_sockets)
                                    : read_rights | LANDLOCK_ACCESS_FS_MAKE_SOCK;
  for (const std::string& path : socket_rights != 0 ? rules.sockets : Words{})
    TRY(landlock.allow(path, socket_rights, view));
  for (const std::string& folder : rules.private_folders) TRY(landlock.allow(folder, write_rights, view));
  for (const std::string& folder : rules.workspace) {
    if (rules.hiding(folder) != nullptr) continue;
    TRY(landlock.allow(folder, rules.file_write.decision == Decision::allow ? write_rights : read_rights,
                       view));
  }
  // Only what may be read is in the private view, and this rule covers none of the host's other files.
  if (view.is_private()) TRY(landlock.allow("/", read_rights, view));
  for (const PathGrant& grant : rules.grants) {
    if (rules.hiding(grant.path) != nullptr) continue;
    if (grant.access == Access::write && rules.judge_write(grant.path).decision == Decision::allow) {
      TRY(landlock.allow(grant.path, write_rights, view));
    } else if (grant.access == Access::device) {
      // In the private view it is a link into /dev/pts, unless the policy grants the host's /dev.
      const bool is_own_ptmx = view.is_private() && grant.path == "/dev/ptmx";
      if (is_own_ptmx) std::ignore = landlock.allow(grant.path, file_rights, view);
      TRY(landlock.allow(is_own_ptmx ? "/dev/pts" : grant.path, file_rights, view));
    } else if (!view.is_private()) {
      TRY(landlock.allow_around(grant.path, grant.except, view));
    }
  }
  // For `> /dev/stderr` on a terminal that the sandbox makes, where no broker sees that open.
  if (filter.machine == Machine::container && brokering == Brokering::none)
    TRY(landlock.allow("/dev/pts", LANDLOCK_ACCESS_FS_WRITE_FILE, view));
  return landlock;
}

// Landlock cannot leave a path out, so the others in each folder above it are granted one by one.
Result<> Landlock::allow_around(const std::string& path, const Words& except, const View& view) const {
  if (std::ranges::none_of(except, [&](const std::string& out) { return is_within(out, path); }))
    return allow(path, read_rights, view);
  if (std::ranges::count(except, path) > 0) return {};
  TRY(allow(path, LANDLOCK_ACCESS_FS_READ_DIR, view));
  for (const std::string& name : list_folder(path).value_or(Words{})) {
    if (!read_link(path_in(path, name))) TRY(allow_around(path_in(path, name), except, view));
  }
  return {};
}

bool Landlock::allow(int file, uint64_t rights) const noexcept {
  const landlock_path_beneath_attr rule{rights & handled_, file};
  return ::syscall(SYS_landlock_add_rule, ruleset_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

Result<> Landlock::allow(const std::string& path, uint64_t rights, const View& view) const {
  // The path had no links when it was judged; another sandbox may have put one there since.
  const Fd opened = open_real_path(path, view.root());
  const int file = opened.get();
  if (file < 0 && (errno == ENOENT || errno == EACCES)) return {};
  if (file >= 0 && (allow(file, rights) || (errno == EINVAL && allow(file, rights & file_rights)))) return {};
  return system_failure("Landlock cannot grant " + printable(path));
}

// /dev/stdout and its like open anew the file that the caller gave the command, wherever it lies.
void Landlock::allow_reopening(int file) const noexcept {
  struct stat status{};
  const int mode = ::fcntl(file, F_GETFL) & (O_ACCMODE | O_PATH);
  if (mode > O_RDWR || ::fstat(file, &status) != 0 || S_ISDIR(status.st_mode)) return;
  // Fails for pipes and sockets, which need no rule.
  allow(file,
        (mode != O_WRONLY ? LANDLOCK_ACCESS_FS_READ_FILE : 0) | (mode != O_RDONLY ? content_rights : 0));
}

bool Landlock::enter() const noexcept {
  if (handled_ != 0) {
    for (const int file : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) allow_reopening(file);
  }
  return ::syscall(SYS_landlock_restrict_self, ruleset_.get(), 0) == 0;
}

}  // namespace execgate
