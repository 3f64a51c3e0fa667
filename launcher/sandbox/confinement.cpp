#include "launcher/sandbox/confinement.hpp"

#include "launcher/base/io.hpp"

namespace execgate {

Result<Confinement> Confinement::create(Landlock landlock, const PathRules& rules, Brokering brokering,
                                        const std::string& closed_folder) {
  Confinement confinement(std::move(landlock));
  confinement.workspace_ = rules.workspace.at(0);
  confinement.writes_directly_ = brokering == Brokering::none && rules.file_write.decision == Decision::allow;
  confinement.closed_folder_ = TRY(open_file(closed_folder, O_PATH | O_DIRECTORY));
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

const char* Confinement::enter() const noexcept {
  if (!landlock_.enter()) return "cannot enter the Landlock ruleset (--no-filesystem goes on without it)";
  constexpr const char* name = "confinement-try";
  if (::mkdirat(closed_folder_.get(), name, 0) == 0 || errno == EEXIST) {
    ::unlinkat(closed_folder_.get(), name, AT_REMOVEDIR);
    errno = ENOTSUP;
    return "Landlock let a forbidden write through (--no-filesystem goes on without it)";
  }
  return workspace_works() ? nullptr : workspace_fault_.c_str();
}

}  // namespace execgate
