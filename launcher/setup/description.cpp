#include "launcher/setup/description.hpp"

#include <algorithm>

#include "launcher/setup/agent_setup.hpp"
#include "launcher/setup/box_plan.hpp"
#include "launcher/setup/closed_files.hpp"
#include "launcher/setup/engine_plan.hpp"
#include "launcher/setup/hidden_files.hpp"

namespace execgate {
namespace {

Result<> do_without_traps(PathRules& rules) {
  // Nobody can open new terminals for the sandbox.
  rules.grants.push_back({"/dev/pts", Access::device});
  // A shared folder that holds execgate's own state is left out. The sandbox still has its TMPDIR.
  std::erase_if(rules.grants, [&](const PathGrant& grant) {
    const auto lies_inside = [&](const ProtectedPath& protection) {
      return is_within(protection.path, grant.path);
    };
    return (grant.path == "/tmp" || grant.path == "/dev/shm") &&
           std::ranges::any_of(rules.protected_paths, lies_inside);
  });
  const auto needs_more = [](const std::string& what) {
    return fail("{}, which needs the seccomp back end. Change that, or pass --no-filesystem", what);
  };
  if (rules.file_write.decision == Decision::ask) return needs_more("fileWrite is \"ask\"");
  if (const auto hole = rules.find_hole())
    return needs_more(shell_quoted(hole->path) + " is protected inside a grant");
  return {};
}

void plan_temporary_files(FilePlan& plan, const SetupRequest& request, const std::string& run_folder,
                          EnvironmentChanges& variables) {
  const bool has_own_tmp = std::ranges::count(plan.temporary_folders, "/tmp") > 0;
  if (!has_own_tmp) plan.rules.grants.push_back({run_folder, Access::write, "TMPDIR"});
  for (const std::string_view variable : {"TMPDIR", "TMP", "TEMP"}) {
    if (variable == "TMPDIR" || request.environment.get(variable))
      variables.set(variable, has_own_tmp ? "/tmp" : run_folder);
  }
}

Result<> plan_private_view(FilePlan& plan, const SetupRequest& request) {
  for (const Entry& entry : request.loaded.policy.allow_sockets) plan.show_socket(entry);
  // A shell keeps the way by which it came to the current folder.
  if (const std::string way(request.environment.get("PWD").value_or("")); way.starts_with('/')) {
    const Location folder = locate(way);
    plan.links.insert(folder.links.begin(), folder.links.end());
  }
  close_fifos(plan);
  if (request.find_refused_sockets == nullptr) return {};
  std::ranges::copy(TRY(request.find_refused_sockets(request.loaded.policy, plan.rules)),
                    std::back_inserter(plan.unreachable));
  return {};
}

}  // namespace

bool SandboxDescription::may_write(const PathRules& rules, const std::string& path) const {
  // Unconfined, the agent can write whatever the user can. To count all of that would leave no program that a
  // rule could allow.
  return confines_files ? rules.judge_write(path).decision != Decision::deny : rules.in_write_area(path);
}

bool SandboxDescription::hides(const std::string& path) const {
  const auto is_around = [&](const PathGrant& grant) { return is_within(path, grant.path); };
  return confines_files && !files.may_read(path) &&
         (files.hiding(path) != nullptr || std::ranges::any_of(files.grants, is_around));
}

Result<SandboxDescription> describe_sandbox(
    const SetupRequest& request, const std::string& run_folder, SettingsSecrets& secrets,
    const std::function<Result<>(EnvironmentChanges&)>& set_up_trust) {
  const bool confines_files = request.options.confine_files;
  Words command = request.options.command;
  EnvironmentChanges variables;
  FilePlan plan = TRY(FilePlan::of(request));
  std::set<std::string> tracked;
  plan_temporary_files(plan, request, run_folder, variables);
  if (confines_files) {
    TRY(plan.check_workspace(request));
    if (::geteuid() == 0) close_roots_files(plan);
    if (plan.box != nullptr) {
      TRY(plan_box(plan, request, command));
    } else {
      grant_installed_tools(plan, request.environment, command);
    }
    prepare_git(plan, variables);
  }
  auto home = TRY(prepare_home(plan, request, variables, secrets));
  TRY(set_up_trust(variables));
  if (std::ranges::count(plan.temporary_folders, "/tmp") > 0 &&
      !list_folder(run_folder).value_or(Words{}).empty())
    plan.rules.grants.push_back({run_folder});
  if (confines_files) {
    tracked = review_hidden_files(plan);
    if (request.options.docker) TRY(plan_engine(plan, request, variables));
    if (plan.machine == Machine::own) TRY(plan_private_view(plan, request));
    if (!request.holds_calls()) TRY(do_without_traps(plan.rules));
    for (const std::string& warning : plan.warnings) report("warning: " + warning);
  }
  keep_agent_inside(*request.loaded.profile, command, variables);

  Environment environment = variables.applied_to(request.environment);
  if (plan.box != nullptr) adapt_to_box(environment, request, variables);
  ProxySettings::remove_variables(environment);
  CommandContext commands = command_context(request, environment);
  if (plan.box != nullptr) commands.workspace = plan.rules_inside().workspace[0];
  return SandboxDescription{
      .command = std::move(command),
      .commands = std::move(commands),
      .machine = plan.machine,
      .confines_files = confines_files,
      .files = plan.rules_inside(),
      .plan = plan,
      .tracked_hidden_files = std::move(tracked),
      .mounts = plan.machine == Machine::own ? plan_mounts(plan, request) : std::vector<Mount>{},
      .home = std::move(home),
      .proxies = TRY(ProxySettings::read(own_environment()))};
}

Result<Ruling> check_write(const SetupRequest& request, const std::string& path) {
  const FilePlan plan = TRY(FilePlan::of(request));
  TRY(plan.check_workspace(request));
  const std::string absolute = path_in(TRY(real_path(".")), path);
  const std::string real = locate(absolute).real;
  const auto is_device = [&](const PathGrant& grant) {
    return grant.access == Access::device && grant.path == real;
  };
  if (std::ranges::any_of(plan.rules.grants, is_device)) return Ruling{Decision::allow, Basis::fallback};
  Ruling ruling = plan.rules.judge_write(real);
  if (const auto reported = plan.under_report()) ruling.note_report(reported->rules.judge_write(real));
  if (real != absolute) ruling.reading = real;
  return ruling;
}

Result<std::function<bool(const std::string&)>> writable_paths(const SetupRequest& request) {
  FilePlan plan = TRY(FilePlan::of(request));
  return [rules = std::move(plan.rules)](const std::string& path) {
    return rules.judge_write(path).decision != Decision::deny;
  };
}

}  // namespace execgate
