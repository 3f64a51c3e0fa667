#include <algorithm>
#include <unordered_map>

#include "engine/learn/replay.hpp"
#include "engine/learn/target_line.hpp"
#include "launcher/base/io.hpp"
#include "launcher/cli/run_flags.hpp"
#include "launcher/decide/audit_reader.hpp"
#include "launcher/gates/exec/executable_format.hpp"
#include "launcher/gates/socket/target_check.hpp"
#include "launcher/setup/agent_setup.hpp"
#include "launcher/setup/description.hpp"

namespace execgate {
namespace {

struct ChangedDecision {
  Decision before;
  ActionKind kind;
  std::string target;
  Ruling now;
  size_t times = 0;
};

std::optional<Program> program_today(const std::string& path) {
  const auto real = real_path(path);
  struct stat status{};
  if (!real || ::stat(real->c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  std::string header(ExecutableFormat::header_size, '\0');
  const auto file = open_file(*real, O_RDONLY | O_NONBLOCK);
  header.resize(file ? std::max<ssize_t>(::read(file->get(), header.data(), header.size()), 0) : 0);
  return Program{
      .path = path, .real_path = *real, .genuine = true, .shebang = ExecutableFormat::of(header).shebang};
}

// A log names few programs many times.
Replay::Inspect remembering_programs() {
  return
      [known = std::unordered_map<std::string, std::optional<Program>>()](const std::string& path) mutable {
        constexpr size_t max_known = 4096;
        if (const auto found = known.find(path); found != known.end()) return found->second;
        if (known.size() == max_known) known.clear();
        return known[path] = program_today(path);
      };
}

// The policy's part in a record: a question is an ask, whatever its answer.
Decision recorded_decision(const AuditRecord& record) {
  return record.asked || record.by == Basis::approver || record.by == Basis::timeout ? Decision::ask
                                                                                     : record.decision;
}

class PolicyTrial {
 public:
  PolicyTrial(const SetupRequest& request, const CommandContext& context, TargetCheck hosts)
      : request_(request),
        replay_(request.loaded.policy, context, remembering_programs()),
        hosts_(std::move(hosts)) {}

  void add(const AuditRecord& record) {
    ++decisions_;
    if (record.by == Basis::error || record.truncated) return;
    const auto now = judge_again(record);
    unreached_ += now ? 0 : 1;
    const Decision before = recorded_decision(record);
    if (!now || now->decision == before) return;
    const auto [place, is_new] = places_.try_emplace({before, now->decision, record.target}, changes_.size());
    if (is_new) changes_.push_back({before, record.kind, record.target, *now});
    ++changes_[place->second].times;
  }

  int show(bool as_json) const {
    size_t changed = 0;
    for (const auto& [before, kind, target, now, times] : changes_) {
      changed += times;
      if (as_json) {
        fmt::print(R"({{"kind":"{}","target":{},"before":"{}","after":"{}","by":"{}","rule":{},"times":{}}})"
                   "\n",
                   name_of(kind), json_string(target), name_of(before), name_of(now.decision),
                   name_of(now.by), now.rule.empty() ? "null" : json_string(now.rule), times);
        continue;
      }
      const std::string why =
          now.rule.empty() ? std::string(name_of(now.by)) : fmt::format("rule \"{}\"", now.rule);
      fmt::print("{:5} -> {:5}  {}{}  ({}{})\n", name_of(before), name_of(now.decision),
                 kind == ActionKind::command || kind == ActionKind::http ? ""
                 : kind == ActionKind::network                           ? "connect "
                                                                         : "write ",
                 printable(target), printable(why), times > 1 ? fmt::format(", {} times", times) : "");
    }
    if (!as_json) {
      fmt::print("{} of {} decisions would change{}\n", changed, decisions_,
                 unreached_ > 0 ? fmt::format(", and {} would not be reached", unreached_) : "");
    }
    return changes_.empty() ? 0 : 1;
  }

 private:
  std::optional<Ruling> judge_again(const AuditRecord& record) {
    Ruling unchanged{recorded_decision(record)};
    if (record.kind == ActionKind::command) {
      const auto now = replay_.judge({record.pid, record.parent, record.by == Basis::root,
                                      record.decision == Decision::allow, record.target, record.argv,
                                      record.exe, record.cwd});
      return now && is_copy_still_ruled(record, *now) ? unchanged : now;
    }
    const Standing* standing = replay_.standing_of(record.parent);
    if (standing == nullptr) return std::nullopt;
    if (record.kind == ActionKind::file_write)
      return check_write(request_, record.target).value_or(unchanged);
    // What could not be judged is refused under any rules, and its record has no more than a method and a
    // path.
    if (record.kind == ActionKind::http && record.by == Basis::rule && record.rule.empty()) return unchanged;
    if (record.kind == ActionKind::http)
      return hosts_.judge_request(record.target, *standing).value_or(unchanged);
    // The sandbox's own listeners are reached under any policy.
    if (record.decision == Decision::allow && record.by == Basis::grant && record.rule.empty())
      return unchanged;
    return hosts_.judge(record.target, *standing).value_or(unchanged);
  }

  // A log does not say whose copy a program was, but the rule that caught it does.
  bool is_copy_still_ruled(const AuditRecord& record, const Ruling& now) const {
    const Policy& policy = request_.loaded.policy;
    const Decision before = recorded_decision(record);
    const auto is_that_rule = [&](const CommandRule& rule) {
      return rule.match == record.rule && !rule.direct_only;
    };
    return before != Decision::allow && now.decision < before &&
           !TargetLine::parse(record.target).is_genuine() &&
           std::ranges::any_of(before == Decision::deny ? policy.deny : policy.ask, is_that_rule);
  }

  const SetupRequest& request_;
  Replay replay_;
  TargetCheck hosts_;
  std::vector<ChangedDecision> changes_;
  std::map<std::tuple<Decision, Decision, std::string>, size_t> places_;
  size_t decisions_ = 0;
  size_t unreached_ = 0;
};

// The policy as the recorded run would have loaded it.
struct RecordedRun {
  RunOptions options;
  Places places;
  LoadedPolicy loaded{};
  SetupRequest request{options, loaded, places};
  std::optional<PolicyTrial> trial{};

  Result<> begin(const AuditRecord& root) {
    if (options.workspace.empty() && ::access(root.cwd.c_str(), F_OK) == 0) options.workspace = root.cwd;
    loaded = TRY(load_policy(options, root.argv, places));
    for (const std::string& warning : loaded.warnings) report(warning);
    trial.emplace(request, TRY(command_context(request)), TRY(TargetCheck::create(request)));
    return {};
  }
};

Result<int> run_policy_test(const Arguments& given) {
  RecordedRun run{TRY(parse_run_options(given)), TRY(Places::find())};
  std::optional<Result<>> begun;
  // A log that has reached its cap may begin with other records than a command.
  std::vector<AuditRecord> early;
  const auto begin = [&](const AuditRecord& root) {
    if (!begun.emplace(run.begin(root))) return;
    for (const AuditRecord& record : std::exchange(early, {})) run.trial->add(record);
  };
  TRY(read_audit_log(given.one("LOG"), [&](const AuditRecord& record, std::string_view) {
    if (!begun && record.kind == ActionKind::command) begin(record);
    if (!begun) early.push_back(record);
    if (run.trial) run.trial->add(record);
  }));
  if (!begun) begin({});
  TRY(*begun);
  return run.trial->show(given.has("--json"));
}

}  // namespace

Subcommand policy_test_command() {
  Subcommand test{.name = "test",
                  .summary = "Show which decisions of an audit log a policy would change; exits 1 if any",
                  .options = policy_options(),
                  .run = run_policy_test};
  test.options.insert(test.options.end(),
                      {{"LOG", "", "An audit log, or - for stdin", Option::Count::required},
                       {"--json", "", "Print a JSON object for each change"}});
  return test;
}

}  // namespace execgate
