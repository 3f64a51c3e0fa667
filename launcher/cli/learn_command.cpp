
#include <ctime>

#include "engine/learn/learner.hpp"
#include "launcher/base/io.hpp"
#include "launcher/base/leftovers.hpp"
#include "launcher/cli/run_flags.hpp"
#include "launcher/decide/audit_reader.hpp"
#include "launcher/run/run.hpp"
#include "launcher/state/policy_loader.hpp"

namespace execgate {
namespace {

// With a deny rule that mentions every name, connections are made, and audited, by name.
constexpr std::string_view open_policy =
    R"({"default": "allow", "allowNetwork": ["localhost"], "denyNetwork": ["**:1"]})";

// The most that a run's policy may allow, under the organisation's.
Result<LoadedPolicy> load_open_policy(RunOptions options, const Places& places) {
  options.policies = {std::string(open_policy)};
  options.allow_network.clear();
  return load_policy(options, options.command, places);
}

void lift_questions(Policy& policy, const Policy& open) {
  std::erase_if(policy.ask, [](const CommandRule& rule) { return rule.layer == Layer::run; });
  const auto is_denied = [](const Setting& setting) {
    return setting.layer && setting.decision == Decision::deny;
  };
  policy.fallback = open.fallback;
  if (!is_denied(policy.file_write)) policy.file_write = open.file_write;
  lift_request_questions(policy, is_denied(policy.network));
  if (is_denied(policy.network)) return;
  policy.network = open.network;
  const auto is_runs = [](const Entry& entry) { return entry.layer == Layer::run; };
  std::ranges::copy_if(open.allow_network, std::back_inserter(policy.allow_network), is_runs);
  std::ranges::copy_if(open.deny_network, std::back_inserter(policy.deny_network), is_runs);
}

void learn_from(const AuditRecord& record, Learner& learner) {
  const bool by_default =
      record.by == Basis::fallback || (record.by == Basis::approver && record.rule.empty());
  if (record.decision != Decision::allow || (!by_default && record.rule.empty())) return;
  if (record.truncated)
    return report("too long to make a rule of, so write one: " + printable(record.target.substr(0, 80)) +
                  "...");
  if (record.kind == ActionKind::command) learner.add_command(record.target, record.rule);
  if (record.kind == ActionKind::http) learner.add_request(record.target, record.rule);
  if (record.kind == ActionKind::network && record.by != Basis::profile &&
      !record.target.starts_with("listen:")) {
    learner.add_host(record.target, record.rule == "localhost" ? "" : record.rule);
  }
}

Result<int> run_learn(const Arguments& given) {
  const std::string output = given.one("--output");
  if (given.has("--output") && ::access(std::string(folder_of(output)).c_str(), W_OK) != 0) {
    return system_failure("cannot write " + shell_quoted(output));
  }
  RunOptions options = TRY(parse_run_options(given));
  std::optional<Learner> learner;
  // This runs as the sandbox's user, whose places these must be.
  const auto prepare = [&](Policy& policy) -> Result<> {
    const Places places = TRY(Places::find());
    const LoadedPolicy open = TRY(load_open_policy(options, places));
    if (!learner) {
      options.audit = fmt::format("{}/learn-{}-{}.jsonl", places.state, std::time(nullptr), ::getpid());
      Leftovers::add(options.audit);
      learner.emplace(policy, open.workspace);
      report("learning: commands and hosts that no rule denies are allowed");
    }
    lift_questions(policy, open.policy);
    return {};
  };
  auto status = run_in_sandbox(options, prepare);
  if (!learner) return status;
  const std::string log = options.audit;
  const auto read = status ? read_audit_log(log, [&](const AuditRecord& record,
                                                     std::string_view) { learn_from(record, *learner); })
                           : Failure(status.error());
  ::unlink(log.c_str());
  TRY(Result<>(read));
  if (!given.has("--output")) {
    TRY(write_all(STDOUT_FILENO, learner->policy_text()));
  } else if (const auto written = replace_file(output, learner->policy_text(), 0644); !written) {
    return fail("cannot write {}; the policy is:\n{}", written.error().message, learner->policy_text());
  }
  return status;
}

}  // namespace

Subcommand learn_command() {
  Subcommand learn = run_command();
  learn.name = "learn";
  learn.summary = "Run a command that you trust, and write a policy under which that run asks nothing";
  learn.run = run_learn;
  std::erase_if(learn.options, [](const Option& option) { return option.name == "--audit"; });
  learn.options.insert(learn.options.begin(),
                       {"--output", "FILE", "Where to write the policy (default: stdout)"});
  return learn;
}

}  // namespace execgate
