#include "launcher/gates/file/file_gate.hpp"

#include <termios.h>

#include "launcher/gates/process/signal_calls.hpp"

namespace execgate {
namespace {

// A standard stream lies on the host's own mount, where the private view's read-only mounts do not guard its
// mode.
Result<std::set<FileId>> exposed_streams(const SandboxDescription& sandbox) {
  std::set<FileId> exposed;
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    const struct stat status = TRY(status_of(fd));
    if (S_ISDIR(status.st_mode))
      return fail("descriptor {} is a folder, which would lead out of the private view", fd);
    const std::string path = TRY(path_of(fd));
    const bool is_anothers_device =
        S_ISCHR(status.st_mode) && status.st_uid != ::geteuid() && ::geteuid() != 0;
    // The controlling terminal gives way to one of the sandbox's own.
    if (!path.starts_with('/') || status.st_nlink == 0 || is_anothers_device || ::tcgetsid(fd) > 0) continue;
    if (sandbox.plan.rules.judge_write(path).decision != Decision::allow) exposed.insert(FileId::of(status));
  }
  return exposed;
}

FileTraps traps_for(Brokering brokering, bool mounts_suffice) {
  if (brokering == Brokering::changes_and_reads) return FileTraps::reads;
  if (brokering == Brokering::changes) return FileTraps::changes;
  return mounts_suffice ? FileTraps::debugger_opens : FileTraps::attributes;
}

}  // namespace

Result<std::unique_ptr<FileGate>> FileGate::create(const GateServices& services, const SetupRequest& request,
                                                   const SandboxDescription& sandbox, const View& view) {
  const Result<int> found = Landlock::find_abi();
  if (sandbox.confines_files && !found) return Failure(found.error());
  const int abi = found.value_or(0);
  std::unique_ptr<FileGate> gate(new FileGate);
  FilterVariant& filter = gate->filter_;
  filter = {request.holds_calls() ? sandbox.machine : Machine::container, FileTraps::none,
            abi < Landlock::abi_with_scopes && !view.is_private()};
  if (filter.signals) serve_signal_calls(services);

  if (!sandbox.confines_files) {
    report(
        "--no-filesystem: files are not confined. fileWrite, filesystem and --skills have no effect, and the "
        "sandbox can read your credentials and change execgate's own files and other processes' memory");
    if (!filter.signals) gate->signal_scope_ = TRY(Landlock::for_signals_only());
    return gate;
  }
  const Brokering brokering = request.holds_calls() ? sandbox.files.brokering() : Brokering::none;
  auto exposed = view.is_private() ? TRY(exposed_streams(sandbox)) : std::set<FileId>{};
  gate->guards_streams_ = !exposed.empty();
  filter.files = traps_for(brokering, view.is_private() && exposed.empty());
  gate->confinement_ =
      TRY(Confinement::create(TRY(Landlock::for_files(abi, sandbox.files, brokering, filter, view)),
                              sandbox.files, brokering, request.places.state));
  Broker& broker = gate->broker_.emplace(services, sandbox, view, std::move(exposed));
  serve_attribute_calls(broker);
  serve_open_calls(broker);
  serve_entry_calls(broker);
  return gate;
}

const char* FileGate::confine_child() const noexcept {
  if (confinement_) return confinement_->enter();
  return !signal_scope_ || signal_scope_->enter() ? nullptr : "cannot keep signals inside the sandbox";
}

}  // namespace execgate
