#include "engine/commands/command_judge.hpp"

#include "engine/commands/agent_detection.hpp"
#include "engine/commands/agent_wrappers.hpp"
#include "engine/commands/next_standing.hpp"
#include "engine/commands/prefix.hpp"
#include "engine/data/risky_commands.hpp"

namespace execgate {
namespace {

// Why a command that looks allowed is not.
std::string reason_for_default(const Exec& exec, const AllowMatch& allowance) {
  if (allowance.is_look_alike) {
    return "allow rules for " + shell_quoted(exec.name) +
           " mean the installed program, or the project's as it was at the start; this one needs a rule with "
           "its path";
  }
  if (exec.changed_variables.empty()) return "";
  return "no allow rule applies while " + printable(Environment::name_of(exec.changed_variables[0])) +
         " is changed";
}

Ruling unrestricted_ruling(const Exec& exec, const Findings& found, const Setting& fallback) {
  if (found.inherited.by) return {Decision::allow, *found.inherited.by};
  if (found.housekeeping != Housekeeper::Kind::none && !exec.carrier)
    return {Decision::allow, Basis::profile, "", Layer::profile};
  if (const CommandRule* rule = found.allowance.rule)
    return {Decision::allow, Basis::rule, rule->match, rule->layer};
  if (exec.carrier) return {Decision::allow, Basis::carrier};
  return {fallback.decision, Basis::fallback, "", fallback.layer,
          fallback.decision == Decision::allow ? "" : reason_for_default(exec, found.allowance)};
}

Ruling ruling_for(const Exec& exec, const Findings& found, const Setting& fallback) {
  Ruling otherwise = unrestricted_ruling(exec, found, fallback);
  if (!found.restriction.ruling) return otherwise;
  Ruling ruling = *found.restriction.ruling;
  if (ruling.decision == Decision::deny || otherwise.decision == Decision::allow) return ruling;
  if (otherwise.decision == Decision::deny) return found.restriction.may_soften ? ruling : otherwise;
  // A saved approval must not answer for the organisation.
  if (otherwise.layer == Layer::organisation) ruling.layer = otherwise.layer;
  return ruling;
}

// Empty where the line is too long to be typed as a rule.
std::string exact_pattern(const Exec& exec) {
  constexpr size_t max_length = 200;
  std::string pattern =
      as_pattern_word(exec.genuine ? std::string(exec.name) : exec.command.program.real_path);
  for (const std::string& argument : exec.arguments) pattern += " " + as_pattern_word(argument);
  return pattern.size() <= max_length && printable(pattern) == pattern ? pattern : "";
}

bool can_refuse(const Policy& policy) {
  return policy.fallback.decision != Decision::allow || !policy.deny.empty() || !policy.ask.empty();
}

Policy destructive_commands() {
  using enum RiskyCommands::Harm;
  Policy policy;
  for (const RiskyCommands& group : risky_commands()) {
    if (group.harm != workspace && group.harm != single_files) continue;
    for (const auto pattern : split(group.patterns, ',')) {
      policy.deny.push_back({.match = std::string(pattern),
                             .direct_only = group.harm == single_files,
                             .unless_harmless = true});
    }
  }
  return policy;
}

}  // namespace

struct CommandJudge::Rules {
  Rules(const Policy& the_policy, CommandContext given)
      : workspace(std::move(given.workspace)),
        start(std::move(given.environment)),
        context{given.profile, start, workspace},
        housekeeper(std::move(given.services)),
        destructive_policy(given.finds_destructive ? destructive_commands() : Policy()),
        destructive(destructive_policy, {"", workspace}) {
    use(the_policy);
  }

  struct Compiled {
    Compiled(const Policy& from, const PatternBase& base) : policy(from), commands(from, base) {}
    const Policy& policy;
    CommandRules commands;
  };

  void use(const Policy& next) {
    const PatternBase base{std::string(start.environment().get("HOME").value_or("")), workspace};
    enforced = std::make_unique<Compiled>(next, base);
    reported = next.if_enforced ? std::make_unique<Compiled>(*next.if_enforced, base) : nullptr;
  }

  // Those of both, which must be recognised for the sake of either.
  Words programs(Words (CommandRules::*of)() const) const {
    Words all = (enforced->commands.*of)();
    if (reported) std::ranges::move((reported->commands.*of)(), std::back_inserter(all));
    return all;
  }

  CommandRuling judge(const Compiled& under, const Command& command, const Standing& caller,
                      ProgramFinder& finder) const;
  CommandRuling judge(const Compiled& under, Exec& exec) const;
  std::optional<CommandRuling> judge_shim(const Compiled& under, const Command& command,
                                          const Standing& caller, ProgramFinder& finder) const;

  std::string workspace;
  StartingEnvironment start;
  Exec::Context context;
  Housekeeper housekeeper;
  std::unique_ptr<Compiled> enforced;
  std::unique_ptr<Compiled> reported;  // null where no file is report-only
  Policy destructive_policy;
  CommandRules destructive;
};

CommandJudge::CommandJudge(const Policy& policy, CommandContext given)
    : rules_(std::make_unique<Rules>(policy, std::move(given))) {}

CommandJudge::~CommandJudge() = default;

void CommandJudge::replace_policy(const Policy& policy) {
  rules_->use(policy);
}

CommandRuling CommandJudge::Rules::judge(const Compiled& under, Exec& exec) const {
  const Standing& caller = exec.caller;
  const Inherited inherited = inherited_by(exec);
  // The direct child of an allowed command has the variables that this command gave it.
  std::shared_ptr<const Words> accepted_variables;
  if (!inherited.by && caller.is_origin_itself && caller.origin->accepts_variables &&
      !exec.changed_variables.empty()) {
    accepted_variables = std::make_shared<Words>(exec.accept_variables());
  }
  const bool stands_alone = !inherited.by || caller.role == Standing::Role::launch;
  const auto housekeeping = stands_alone ? housekeeper.classify(exec) : Housekeeper::Kind::none;
  const Findings found{inherited, housekeeping, agent_started_by(exec), under.commands.allowance(exec),
                       under.commands.restriction(exec, inherited, housekeeping != Housekeeper::Kind::none)};
  const bool shows_all_variables =
      stands_alone && !exec.carrier && found.housekeeping == Housekeeper::Kind::none;
  const Words shown = shows_all_variables ? exec.changed_variables : exec.changed_loader_variables();
  const Setting fallback = exec.command.in_engine ? Setting{Decision::allow} : under.policy.fallback;
  CommandRuling ruled{ruling_for(exec, found, fallback), exec.target(shown), {}};
  if (const auto error = exec.unreadable(); !error.empty() && can_refuse(under.policy))
    ruled.ruling = {.reason = std::string(error)};
  if (ruled.ruling.by == Basis::fallback && ruled.ruling.decision != Decision::allow &&
      exec.changed_variables.empty())
    ruled.ruling.missing = {"commands.allow", exact_pattern(exec)};
  if (ruled.ruling.decision == Decision::deny) return ruled;
  ruled.standing = standing_after(exec, found, ruled.ruling);
  ruled.is_destructive = destructive.restriction(exec, inherited, false).ruling.has_value();
  if (accepted_variables) ruled.standing.accepted_variables = std::move(accepted_variables);
  if (ruled.ruling.decision == Decision::ask) {
    ruled.has_unseen_code = choice_of(exec).has_unseen_code;
    // An approved prefix answers for one rule, so it must not hide a second.
    if (found.restriction.decided_rules.size() <= 1) ruled.prefix = approvable_prefix(exec);
    ruled.variables = exec.callers_variables();
    std::erase_if(ruled.variables, [&](const auto& entry) { return std::ranges::count(shown, entry) > 0; });
  }
  return ruled;
}

std::optional<CommandRuling> CommandJudge::Rules::judge_shim(const Compiled& under, const Command& command,
                                                             const Standing& caller,
                                                             ProgramFinder& finder) const {
  const auto shell =
      caller.role == Standing::Role::launch || caller.shim ? std::nullopt : Shim::shell_for(command, finder);
  if (!shell) return std::nullopt;
  Exec as_shell(*shell, caller, finder, context);
  if (judge(under, as_shell).ruling.decision != Decision::allow) return std::nullopt;
  return CommandRuling{.ruling = {Decision::allow, Basis::profile, "", Layer::profile},
                       .target = Exec(command, caller, finder, context).target({}),
                       .standing = {.network = caller.network,
                                    .approved_hosts = caller.approved_hosts,
                                    .agent = caller.agent,
                                    .shim = std::make_shared<Shim>(Shim{caller, command})},
                       .is_shim = true};
}

CommandRuling CommandJudge::Rules::judge(const Compiled& under, const Command& command,
                                         const Standing& caller, ProgramFinder& finder) const {
  // The engine's processes can take each other over, so none gets a host or a grant. An approved command
  // keeps only what spares it the same question at its next stage.
  if (command.in_engine) {
    const Standing plain{.origin = caller.origin};
    Exec exec(command, plain, finder, context);
    CommandRuling ruled = judge(under, exec);
    ruled.standing = {.origin = std::move(ruled.standing.origin)};
    return ruled;
  }
  if (const Shim* shim = caller.shim.get(); shim != nullptr && shim->leads_to(command, start)) {
    Command direct = command;
    direct.same_process = shim->command.same_process;
    return judge(under, direct, shim->caller, finder);
  }
  if (auto ruled = judge_shim(under, command, caller, finder)) return std::move(*ruled);
  const auto unwrapped = unwrapped_tool_shell(command, caller);
  Exec exec(unwrapped ? *unwrapped : command, caller, finder, context);
  exec.is_unwrapped = unwrapped.has_value();
  return judge(under, exec);
}

CommandRuling CommandJudge::judge(const Command& command, const Standing& caller,
                                  ProgramFinder& finder) const {
  CommandRuling ruled = rules_->judge(*rules_->enforced, command, caller, finder);
  ruled.standing.if_enforced = nullptr;
  if (!rules_->reported || ruled.ruling.decision == Decision::deny) return ruled;
  CommandRuling reported = rules_->judge(*rules_->reported, command, caller.under_report(), finder);
  ruled.ruling.note_report(reported.ruling);
  ruled.standing.if_enforced = std::make_shared<Standing>(std::move(reported.standing));
  return ruled;
}

Words CommandJudge::watched_programs() const {
  return rules_->programs(&CommandRules::restricted_programs);
}

Words CommandJudge::allowed_programs() const {
  return rules_->programs(&CommandRules::allowed_programs);
}

bool CommandJudge::could_refuse() const {
  return can_refuse(rules_->enforced->policy);
}

}  // namespace execgate
