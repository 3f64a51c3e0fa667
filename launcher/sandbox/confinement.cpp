#include "launcher/sandbox/confinement.hpp"

#include <sys/sysmacros.h>

#include "launcher/base/io.hpp"

namespace execgate {

Result<Confinement> Confinement::create(Landlock landlock, const PathRules& rules, Brokering brokering,
                                        const std::string& closed_folder) {
  Confinement confinement(std::move(landlock));
  confinement.workspace_ = rules.workspace.at(0);
  confinement.writes_directly_ = brokering == Brokering::none && rules.file_write.decision == Decision::allow;
  confinement.closed_folder_ = TRY(open_file(closed_folder, O_PATH | O_DIRECTORY));
  confinement.has_mounts_ = !rules.private_folders.empty();
  confinement.workspace_fault_ = fmt::format(
      "Landlock grants do not work on the mount that holds {}, as with some folders shared from another "
      "system. Use a volume or a local folder, or pass --no-filesystem",
      shell_quoted(confinement.workspace_));
  return confinement;
}

// Landlock does not govern access(), so that tells its refusals from those of the folder's mode.
bool Confinement::workspace_works() const noexcept {
  const auto refused = [&](int flags, int needed) {
    return !Fd(::open(workspace_.c_str(), flags | O_CLOEXEC, 0)) && errno == EACCES &&
           ::access(workspace_.c_str(), needed) == 0;
  };
  // The file has no name, so it never shows in the workspace.
  return !refused(O_RDONLY | O_DIRECTORY, R_OK) &&
         !(writes_directly_ && refused(O_WRONLY | O_TMPFILE, W_OK | X_OK));
}

// Where mounts keep that folder out, Landlock may grant it. It never grants a new device, and is asked first.
bool Confinement::refuses_writes() const noexcept {
  constexpr const char* name = "confinement-try";
  const int folder = closed_folder_.get();
  const bool made =
      (has_mounts_ ? ::mknodat(folder, name, S_IFCHR, makedev(1, 3)) : ::mkdirat(folder, name, 0)) == 0;
  if (!made && errno != EEXIST) return !has_mounts_ || errno != EPERM;
  ::unlinkat(folder, name, has_mounts_ ? 0 : AT_REMOVEDIR);
  return false;
}

const char* Confinement::enter() const noexcept {
  if (!landlock_.enter()) return "cannot enter the Landlock ruleset (--no-filesystem goes on without it)";
  if (!refuses_writes()) {
    errno = ENOTSUP;
    return "Landlock let a forbidden write through (--no-filesystem goes on without it)";
  }
  return workspace_works() ? nullptr : workspace_fault_.c_str();
}

}  // namespace execgate
