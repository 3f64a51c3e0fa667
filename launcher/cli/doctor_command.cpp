#include <sys/utsname.h>

#include "launcher/base/io.hpp"
#include "launcher/box/engine/docker_engine.hpp"
#include "launcher/box/podman.hpp"
#include "launcher/cli/run_flags.hpp"
#include "launcher/cli/subcommand.hpp"
#include "launcher/decide/audit_sender.hpp"
#include "launcher/kernel/lineage.hpp"
#include "launcher/sandbox/host_trials.hpp"
#include "launcher/sandbox/privileges.hpp"
#include "launcher/sandbox/view_choice.hpp"
#include "launcher/state/accounts.hpp"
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
  const Places places = TRY(Places::find());
  const auto loaded = load_policy(options, {}, places);
  const ChosenView view = TRY(choose_view(options, loaded ? loaded->policy : Policy{}, false));
  if (view.namespaces) return "private: a run gets a machine of its own";
  for (const std::string& folder : {places.state, places.config, places.runtime}) {
    if (view.machine() != Machine::container || !(is_within(folder, "/tmp") || is_within(folder, "/dev/shm")))
      continue;
    return fmt::format(
        "shared: {}. Every open is slower, since {} must be hidden in a folder that the sandbox can write: "
        "mount a volume elsewhere for $HOME",
        view.why_shared, printable(folder));
  }
  return "shared: " + view.why_shared;
}

Result<std::string> try_policy() {
  const LoadedPolicy loaded = TRY(load_policy({}, {}, TRY(Places::find())));
  Words names;
  for (const PolicySource& source : loaded.policy.sources)
    names.push_back(printable(source.name) + (source.reports_only ? " (report only)" : ""));
  for (const AuditSink& sink : loaded.policy.audit_sinks) {
    if (const auto reached = AuditSender(sink).connect(); !reached && sink.is_required)
      return fail("no run can start until the audit socket is there: {}", reached.error().message);
  }
  for (const std::string& group : loaded.policy.approver_groups) {
    if (!group_id(group))
      return fail("approvers.group: /etc/group has no {}; give the group's number", group);
  }
  return names.empty() ? "no files: the default posture" : join(names, ", ");
}

struct Finding {
  std::string_view name;
  std::string_view status;
  std::string detail;
};

void print_findings(const std::vector<Finding>& findings, bool whole, bool as_json) {
  utsname system{};
  ::uname(&system);
  if (!as_json)
    fmt::print("execgate {} on {} {} {}\n", execgate_version(), system.sysname, system.release,
               system.machine);
  Words objects;
  for (const auto& [name, status, detail] : findings) {
    if (!as_json) fmt::print("{:8} {:9} {}\n", status == "missing" ? "MISSING" : status, name, detail);
    objects.push_back(
        fmt::format(R"({{"name":"{}","status":"{}","detail":{}}})", name, status, json_string(detail)));
  }
  if (!as_json) return;
  fmt::print(R"({{"version":"{}","kernel":{},"machine":{},"ok":{},"checks":[{}]}})"
             "\n",
             execgate_version(), json_string(system.release), json_string(system.machine), whole,
             join(objects, ","));
}

// A run needs none of these, so a lack is no failure.
Finding optional_feature(const char* name, const tl::expected<void, Error>& found) {
  return {name, found ? "ok" : "note",
          found ? fmt::format("--{} has what it needs", name) : found.error().message};
}

Result<int> run_doctor(const Arguments& arguments) {
  const std::pair<const char*, Result<std::string> (*)()> trials[] = {{"seccomp", try_seccomp_listener},
                                                                      {"ptrace", try_tracing},
                                                                      {"lineage", try_lineage_tags},
                                                                      {"files", try_file_confinement},
                                                                      {"view", try_view},
                                                                      {"state", try_state_folder},
                                                                      {"policy", try_policy}};
  std::vector<Finding> findings;
  bool whole = true;
  for (const auto& [name, trial] : trials) {
    const auto found = trial();
    findings.push_back({name, found ? "ok" : "missing", found ? *found : found.error().message});
    whole &= found.has_value();
  }
  findings.push_back(optional_feature("box", find_podman().transform([](auto&&) {})));
  findings.push_back(optional_feature("docker", check_engine_needs()));
  findings.push_back({"sudo", "note", sudo_note()});
  findings.push_back({"coverage", "note", coverage_note()});
  print_findings(findings, whole, arguments.has("--json"));
  return whole ? 0 : 1;
}

}  // namespace

Subcommand doctor_command() {
  return {"doctor",
          "Try what this host can enforce, and give the remedy for each lack",
          {{"--json", "", "Print a JSON object"}},
          run_doctor};
}

}  // namespace execgate
