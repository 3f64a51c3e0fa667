#include <algorithm>
#include <set>
#include <unordered_map>

#include "engine/base/byte_order_mark.hpp"
#include "engine/learn/replay.hpp"
#include "engine/learn/target_line.hpp"
#include "launcher/base/io.hpp"
#include "launcher/base/location.hpp"
#include "launcher/cli/present_files.hpp"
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
PresentFiles::Inspect remembering_programs() {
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

// What the policy would change, over all runs.
class TrialResults {
 public:
  void count_decision() { ++decisions_; }
  void add(const AuditRecord& record, const std::optional<Ruling>& now) {
    unreached_ += now ? 0 : 1;
    const Decision before = recorded_decision(record);
    if (!now || now->decision == before) return;
    const auto [place, is_new] = places_.try_emplace({before, now->decision, record.target}, changes_.size());
    if (is_new) changes_.push_back({before, record.kind, record.target, *now});
    ++changes_[place->second].times;
  }
  void warn_once(const std::string& warning) {
    if (warnings_.insert(warning).second) report(warning);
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
  std::vector<ChangedDecision> changes_;
  std::map<std::tuple<Decision, Decision, std::string>, size_t> places_;
  std::set<std::string> warnings_;
  size_t decisions_ = 0;
  size_t unreached_ = 0;
};

class PolicyTrial {
 public:
  PolicyTrial(const SetupRequest& request, const CommandContext& context, TargetCheck hosts,
              const PresentFiles::Inspect& inspect)
      : request_(request),
        inspect_(inspect),
        replay_(request.loaded.policy, context),
        hosts_(std::move(hosts)) {}

  std::optional<Ruling> judge_again(const AuditRecord& record) {
    Ruling unchanged{recorded_decision(record)};
    if (record.kind == ActionKind::command) {
      PresentFiles files(record.cwd, &inspect_);
      const auto now = replay_.judge(
          {record.pid, record.parent, record.by == Basis::root, record.decision == Decision::allow,
           record.target, record.argv, record.exe, record.cwd},
          files);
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

 private:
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
  const PresentFiles::Inspect& inspect_;
  Replay replay_;
  TargetCheck hosts_;
};

// One run of a log, under the policy as that run would have loaded it.
class RecordedRun {
 public:
  RecordedRun(RunOptions options, const Places& places, const PresentFiles::Inspect& inspect,
              TrialResults& results)
      : options_(std::move(options)), places_(places), inspect_(inspect), results_(results) {}

  Result<> add(const AuditRecord& record) {
    if (record.type == AuditRecord::Type::start) use_workspace(record.workspace);
    if (record.type != AuditRecord::Type::decision) return {};
    if (!trial_ && record.kind == ActionKind::command) TRY(begin(record));
    trial_ ? judge(record) : early_.push_back(record);
    return {};
  }

  Result<> finish() { return trial_ ? Result<>() : begin({}); }

 private:
  void use_workspace(const std::string& folder) {
    if (options_.workspace.empty() && ::access(folder.c_str(), F_OK) == 0) options_.workspace = folder;
  }

  Result<> begin(const AuditRecord& root) {
    use_workspace(root.cwd);
    loaded_ = TRY(load_policy(options_, root.argv, places_));
    // To test a report-only file is to ask what it would do.
    const auto is_on_trial = [](const PolicySource& file) {
      return file.reports_only && file.layer == Layer::run;
    };
    if (std::ranges::any_of(loaded_.policy.sources, is_on_trial))
      loaded_.policy = Policy(*loaded_.policy.if_enforced);
    for (const std::string& warning : loaded_.warnings) results_.warn_once(warning);
    trial_.emplace(request_, TRY(command_context(request_)), TRY(TargetCheck::create(request_)),
                   std::cref(inspect_));
    for (const AuditRecord& record : std::exchange(early_, {})) judge(record);
    return {};
  }

  void judge(const AuditRecord& record) {
    results_.count_decision();
    if (record.by != Basis::error && !record.truncated) results_.add(record, trial_->judge_again(record));
  }

  RunOptions options_;
  const Places& places_;
  const PresentFiles::Inspect& inspect_;
  TrialResults& results_;
  LoadedPolicy loaded_;
  SetupRequest request_{options_, loaded_, places_};
  std::optional<PolicyTrial> trial_;
  std::vector<AuditRecord>
      early_;  // a log that has reached its cap may begin with other records than a command
};

// The policy is loaded for each run, and a pipe can be read only once.
Result<RunOptions> with_piped_policies_read(RunOptions options, const Places& places) {
  const std::string current = TRY(real_path("."));
  const LoadedPolicy loaded = TRY(load_policy(options, {}, places));
  for (const PolicySnapshot& file : loaded.run_files) {
    const auto is_it = [&](const std::string& given) {
      return file.real_path.empty() && path_in(current, given) == file.path;
    };
    std::ranges::replace_if(options.policies, is_it, std::string(without_byte_order_mark(file.text)));
  }
  return options;
}

Result<Words> logs_named_by(const Words& paths) {
  Words logs;
  for (const std::string& path : paths) {
    auto names = path == "-" ? fail("stdin") : list_folder(path);
    if (!names) logs.push_back(path);
    if (!names) continue;
    std::erase_if(*names, [](const std::string& name) { return !name.ends_with(".jsonl"); });
    if (names->empty()) return fail("{} holds no .jsonl file", shell_quoted(path));
    std::ranges::sort(*names);
    for (const std::string& name : *names) logs.push_back(path_in(path, name));
  }
  if (logs.empty()) return fail("name at least one audit log; see --help");
  return logs;
}

Result<int> run_policy_test(const Arguments& given) {
  const Places places = TRY(Places::find());
  const RunOptions options = TRY(with_piped_policies_read(TRY(parse_run_options(given)), places));
  const PresentFiles::Inspect inspect = remembering_programs();
  TrialResults results;
  // A collector mixes runs in one file, and may start another in the middle of one.
  std::map<std::string, RecordedRun> runs;
  Result<> outcome;
  const auto finish = [&](const std::string& id) {
    if (auto run = runs.extract(id); run && outcome) outcome = run.mapped().finish();
  };
  const auto take = [&](const AuditRecord& record, std::string_view) {
    if (outcome)
      outcome = runs.try_emplace(record.run, options, places, inspect, results).first->second.add(record);
    if (record.type == AuditRecord::Type::end) finish(record.run);
  };
  for (const std::string& log : TRY(logs_named_by(given.all("LOG")))) {
    TRY(read_audit_log(log, take, take));
    finish("");  // 0.1.0 gave runs no id
  }
  while (!runs.empty()) finish(std::string(runs.begin()->first));
  TRY(std::move(outcome));
  return results.show(given.has("--json"));
}

}  // namespace

Subcommand policy_test_command() {
  Subcommand test{.name = "test",
                  .summary = "Show which decisions of audit logs a policy would change; exits 1 if any",
                  .options = policy_options(),
                  .run = run_policy_test};
  test.options.insert(test.options.end(),
                      {{"LOG", "", "Audit logs, folders of them, or - for stdin", Option::Count::any},
                       {"--json", "", "Print a JSON object for each change"}});
  return test;
}

}  // namespace execgate
