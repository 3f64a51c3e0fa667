#include "engine/commands/next_standing.hpp"

#include <algorithm>

#include "engine/commands/hosts.hpp"
#include "engine/commands/plumbing.hpp"

namespace execgate {
namespace {

using Role = Standing::Role;
using Own = Housekeeper::Kind;

void add_missing(Words& hosts, const Words& more) {
  for (const auto& host : more) {
    if (std::ranges::count(hosts, host) == 0) hosts.push_back(host);
  }
}

Role role_after(const Exec& exec, const Findings& found) {
  const Role before = exec.caller.role;
  if (before == Role::launch && !exec.context.profile.programs.empty())
    return exec.carrier ? Role::launcher : Role::agent;
  if (found.agent != nullptr) return Role::agent;
  if (found.inherited.continues_origin && found.inherited.by && !exec.carrier) return before;
  if (found.housekeeping == Own::agent) return Role::agent;
  if (found.housekeeping == Own::task) return Role::helper;
  return exec.carrier && (before == Role::launcher || before == Role::helper) ? before : Role::tool;
}

// For a command that no earlier one covers, for an agent, and for the root command.
void choose_grant(const Exec& exec, const Findings& found, const Ruling& ruling, Standing& standing,
                  Origin& origin) {
  const AllowMatch& allowance = found.allowance;
  const size_t spelled_out = found.inherited.is_spelled_out ? exec.arguments.size() : allowance.spelled_out;
  const bool is_first = exec.caller.role == Role::launch;
  const bool runs_unnamed = is_first ? allowance.rule == nullptr || allowance.judge_children
                                     : ruling.decision == Decision::allow && ruling.by == Basis::fallback;
  if (found.housekeeping == Own::service && standing.role != Role::agent)
    return pass_grant(exec, exec.arguments.size(), standing, origin);
  if (exec.carrier) {
    // What a carrier starts is judged, unless a rule spells that out.
    const bool is_spelled_out = exec.carrier->command_at < spelled_out && !allowance.judge_children;
    if (is_spelled_out) pass_grant(exec, spelled_out, standing, origin);
  } else if (standing.is_root && runs_unnamed) {
    origin.re_exec_basis = Basis::root;
  } else if (standing.role == Role::agent || (!is_first && found.housekeeping != Own::none)) {
    // Even where the agent itself is allowed or approved, what it asks for is still judged.
    origin.re_exec_basis = Basis::profile;
  } else {
    pass_grant(exec, spelled_out, standing, origin);
    origin.accepts_variables = allowance.judge_children && !origin.chooses;
    if (allowance.judge_children) standing.grant.reset();
  }
}

std::shared_ptr<const Agent> agent_after(const Exec& exec, const Findings& found, Role role) {
  const auto& earlier = exec.caller.agent;
  if (role != Role::agent) return earlier;
  Program program = exec.command.program;
  if (earlier && earlier->program.real_path == program.real_path) return earlier;
  if (exec.tool->is(ToolEntry::interpreter)) {
    const auto& readings = exec.readings().all();
    const auto script =
        std::ranges::find_if(readings, [](const Reading& each) { return !each.script.empty(); });
    if (script == readings.end() && earlier) return earlier;
    program = script == readings.end() ? Program{} : Program{script->script, script->script};
  }
  return std::make_shared<Agent>(
      Agent{found.agent != nullptr ? *found.agent : exec.profile(), std::move(program)});
}

std::shared_ptr<const Words> given_variables_after(const Exec& exec) {
  const Standing& caller = exec.caller;
  // A root command that opens a shell may be an agent that has no profile.
  const bool is_from_agent =
      caller.role == Role::agent || (caller.is_root && !caller.origin->is_carrier && exec.shell_text());
  return is_from_agent ? std::make_shared<Words>(exec.context.start.new_entries(exec.command.environment))
                       : caller.given_variables;
}

void start_origin(const Exec& exec, const Findings& found, const Ruling& ruling, Standing& standing) {
  auto origin = std::make_shared<Origin>(Origin::of(exec));
  origin->decided_rules = found.restriction.decided_rules;
  choose_grant(exec, found, ruling, standing, *origin);
  const Words& shebang = exec.command.program.shebang;
  standing.awaits_interpreter = exec.genuine && !shebang.empty() && base_name(shebang[0]) == "env";
  standing.origin = std::move(origin);
  standing.is_origin_itself = true;
}

void pass_down(const Exec& exec, const Findings& found, Standing& standing) {
  const Standing& caller = exec.caller;
  const bool continues = found.inherited.continues_origin;
  standing.grant = remaining_grant(exec, found.inherited);
  standing.origin = caller.origin;
  standing.is_origin_itself = continues;
  const auto& decided_rules = found.restriction.decided_rules;
  const bool is_carried = continues && caller.origin->is_carrier;
  if (!is_carried && (decided_rules.empty() || (continues && decided_rules == caller.origin->decided_rules)))
    return;
  auto origin = std::make_shared<Origin>(continues && !is_carried ? *caller.origin : Origin::of(exec));
  // The command takes over from its wrapper, so that its own re-execs are known.
  if (is_carried) {
    origin->chooses = caller.origin->chooses;
    if (!origin->chooses || !exec.carrier) origin->re_exec_basis = caller.origin->re_exec_basis;
  }
  origin->decided_rules = decided_rules;
  standing.origin = std::move(origin);
  standing.is_origin_itself = true;
}

}  // namespace

Standing standing_after(const Exec& exec, const Findings& found, const Ruling& ruling) {
  const Standing& caller = exec.caller;
  Standing standing{.network = caller.network,
                    .approved_hosts = caller.approved_hosts,
                    .named = found.allowance.names_program || ruling.decision == Decision::ask ||
                             (found.inherited.continues_origin && caller.named),
                    .role = role_after(exec, found),
                    .plumbing = plumbing_after(exec),
                    .accepted_variables = caller.accepted_variables,
                    .given_variables = given_variables_after(exec),
                    .is_root = continues_root(exec, found.inherited),
                    .is_login_shell = exec.carrier && exec.carrier->is_login_shell};
  add_missing(standing.network, found.allowance.network);
  if (ruling.decision == Decision::ask && ruling.by == Basis::rule) {
    add_missing(standing.approved_hosts, hosts_in_arguments(*exec.tool, exec.arguments));
  }
  standing.agent = agent_after(exec, found, standing.role);
  const bool starts_agent = standing.role == Role::agent && caller.role != Role::agent;
  if (found.inherited.by && caller.role != Role::launch && !starts_agent && !found.inherited.is_spelled_out) {
    pass_down(exec, found, standing);
  } else {
    start_origin(exec, found, ruling, standing);
  }
  return standing;
}

}  // namespace execgate
