#include <sys/utsname.h>

#include "launcher/base/io.hpp"
#include "launcher/cli/run_flags.hpp"
#include "launcher/cli/subcommand.hpp"
#include "launcher/kernel/lineage.hpp"
#include "launcher/sandbox/host_trials.hpp"
#include "launcher/sandbox/privileges.hpp"
#include "launcher/sandbox/view_choice.hpp"
#include "launcher/state/state_upkeep.hpp"

namespace execgate {
namespace {

// An ENTRYPOINT guards only its own descendants.
std::string coverage_note() {
  if (Lineages::is_in_any_run(::getpid())) return "this process is inside an execgate run";
  if (Lineages::is_in_any_run(1)) {
    return "execgate is this container's init, but this process came in another way (docker exec?) and is "
           "NOT "
           "guarded: put `execgate run --` before such commands";
  }
  return "this process is not inside an execgate run";
}

std::string sudo_note() {
  return Privileges::can_follow_setuid()
             ? "works where a rule allows or asks for it"
             : "no_new_privs stops it, unless execgate has CAP_SYS_ADMIN and CAP_SYS_PTRACE";
}

Result<std::string> try_view() {
  const RunOptions options = TRY(parse_run_options({}));
  // A broken policy has its own message, at the start of a run.
  const auto loaded = load_policy(options, {}, TRY(Places::find()));
  const ChosenView view = TRY(choose_view(options, loaded ? loaded->policy : Policy{}, false));
  return view.namespaces ? "private: a run gets a machine of its own" : "shared: " + view.why_shared;
}

Result<int> run_doctor(const Arguments& /*arguments*/) {
  utsname system{};
  ::uname(&system);
  fmt::print("execgate {} on {} {} {}\n", execgate_version(), system.sysname, system.release, system.machine);
  const std::pair<const char*, Result<std::string> (*)()> trials[] = {
      {"seccomp", try_seccomp_listener}, {"ptrace", try_tracing}, {"lineage", try_lineage_tags},
      {"files", try_file_confinement},   {"view", try_view},      {"state", try_state_folder}};
  bool whole = true;
  for (const auto& [name, trial] : trials) {
    const auto found = trial();
    fmt::print("{:8} {:9} {}\n", found ? "ok" : "MISSING", name, found ? *found : found.error().message);
    whole &= found.has_value();
  }
  fmt::print("{:8} {:9} {}\n{:8} {:9} {}\n", "note", "sudo", sudo_note(), "note", "coverage",
             coverage_note());
  return whole ? 0 : 1;
}

}  // namespace

Subcommand doctor_command() {
  return {"doctor", "Try what this host can enforce, and give the remedy for each lack", {}, run_doctor};
}

}  // namespace execgate
