#include "engine/commands/launching.hpp"
#include "engine/commands/shell_script.hpp"
#include "engine/policy/remedy.hpp"
#include "launcher/cli/present_files.hpp"
#include "launcher/cli/run_flags.hpp"
#include "launcher/gates/exec/exec_refusals.hpp"
#include "launcher/gates/socket/target_check.hpp"
#include "launcher/setup/agent_setup.hpp"
#include "launcher/setup/description.hpp"

namespace execgate {
namespace {

constexpr int max_nested_carriers = 64;

struct Checked {
  ActionKind kind;
  std::string target;
  Ruling ruling;
};

Words places_to_look(const std::string& name, const Environment& environment) {
  if (name.find('/') != std::string::npos) return {name};
  Words paths;
  for (const auto folder : split(environment.get("PATH").value_or("/bin:/usr/bin"), ':'))
    paths.push_back(fmt::format("{}/{}", folder, name));
  return paths;
}

// With the variables that a carrier's arguments set. Those of a shell's text count for all its commands.
Environment environment_under(const Words& argv, Environment environment) {
  const Args arguments = Args(argv).subspan(1);
  const auto carrier = as_carrier(Tool::named(base_name(argv[0])), arguments);
  if (!carrier || carrier->command_at == Carrier::unwritten) return environment;
  const auto apply = [&](const std::string& word) {
    const bool unknown_path = word.starts_with("PATH=") && word.find('$') != std::string::npos;
    if (is_assignment(word) && !unknown_path)
      environment.set(Environment::name_of(word), Environment::value_of(word));
  };
  if (!carrier->is_shell) {
    std::ranges::for_each(arguments.first(carrier->command_at), apply);
    return environment;
  }
  const auto script = split_shell(arguments[carrier->command_at], ShellText::script);
  for (bool leading = true; const ShellWord& word : script.words) {
    if (leading) apply(word.text);
    leading = word.is_operator ||
              (leading && (precedes_command(word) || is_assignment(word.text) || word.text == "export"));
  }
  return environment;
}

class CommandCheck {
 public:
  CommandCheck(const Policy& policy, CommandContext context, ProgramInspector::IsWritable agent_may_write)
      : policy_(policy), context_(std::move(context)), judge_(policy, context_, std::move(agent_may_write)) {}

  // A carrier comes to the strictest of the commands that its arguments show.
  Result<Checked> check(const Words& argv, const Environment& environment, int depth = 0) {
    if (depth > max_nested_carriers)
      return fail("wrappers and shells nest deeper than {}", max_nested_carriers);
    Checked strictest = TRY(check_alone(argv, environment));
    if (strictest.ruling.by != Basis::carrier) return strictest;
    const Environment passed_on = environment_under(argv, environment);
    for (const Words& carried : carried_commands(argv)) {
      Checked inner = TRY(check(carried, passed_on, depth + 1));
      const auto would_be = std::max(inner.ruling.would_be, strictest.ruling.would_be);
      if (inner.ruling.decision > strictest.ruling.decision) strictest = std::move(inner);
      strictest.ruling.note_report({would_be.value_or(Decision::allow)});
    }
    return strictest;
  }

 private:
  Result<Checked> check_alone(const Words& argv, const Environment& environment) {
    const Target self(::getpid());
    for (const std::string& path : places_to_look(argv[0], environment)) {
      const auto file = ExecFile::open(self, AT_FDCWD, path, 0);
      if (!file) continue;
      const auto exec = judge_.judge(self, std::make_shared<Lineage>(), *file, {argv, environment.entries()});
      if (exec) return Checked{ActionKind::command, exec->action.target, exec->ruling};
      if (!is_callers_own(exec.error()))
        return Checked{ActionKind::command, shell_line(argv), error_ruling(exec.error().message)};
    }
    return check_missing(argv, environment);
  }

  // A policy is often written for another machine, so a missing program is taken for the real one.
  Result<Checked> check_missing(const Words& argv, const Environment& environment) const {
    const std::string cwd = TRY(real_path("."));
    const bool relative = argv[0].find('/') != std::string::npos && !argv[0].starts_with('/');
    const std::string path =
        argv[0].starts_with('/') ? argv[0] : (relative ? cwd : "/usr/bin") + "/" + argv[0];
    const Command command{{.path = path, .real_path = path, .genuine = !relative}, argv, environment, cwd};
    PresentFiles files(cwd);
    CommandRuling ruled = CommandJudge(policy_, context_).judge(command, {}, files);
    return Checked{ActionKind::command, std::move(ruled.target), std::move(ruled.ruling)};
  }

  const Policy& policy_;
  CommandContext context_;
  ExecJudge judge_;
};

Result<Checked> check_exec(const SetupRequest& request) {
  CommandContext context = TRY(command_context(request));
  const Environment environment = context.environment;
  return CommandCheck(request.loaded.policy, std::move(context), TRY(writable_paths(request)))
      .check(request.options.command, environment);
}

Result<Checked> check_under(const SetupRequest& request, const Arguments& arguments) {
  if (const std::string host = arguments.one("--host"); arguments.has("--host")) {
    return Checked{ActionKind::network, host, TRY(TRY(TargetCheck::create(request)).judge(host))};
  }
  if (const std::string text = arguments.one("--http"); arguments.has("--http")) {
    return Checked{ActionKind::http, text, TRY(TRY(TargetCheck::create(request)).judge_request(text))};
  }
  if (const std::string path = arguments.one("--write"); arguments.has("--write")) {
    return Checked{ActionKind::file_write, path, TRY(check_write(request, path))};
  }
  return check_exec(request);
}

Result<Checked> check_action(const Arguments& arguments) {
  if (int{arguments.has("--host")} + int{arguments.has("--http")} + int{arguments.has("--write")} +
          int{!arguments.command.empty()} !=
      1) {
    return fail("check takes one of --host, --http, --write, or a command after --");
  }
  const Places places = TRY(Places::find());
  const RunOptions options = TRY(parse_run_options(arguments));
  const LoadedPolicy loaded = TRY(load_policy(options, {}, places));
  for (const std::string& warning : loaded.warnings) report(warning);
  Checked checked = TRY(check_under({options, loaded, places}, arguments));
  checked.ruling.reason = reason_with_remedy(checked.ruling, checked.kind, loaded.policy);
  return checked;
}

Result<int> run_check(const Arguments& arguments) {
  const auto [kind, target, ruling] = TRY(check_action(arguments));
  const std::pair<const char*, std::string_view> details[] = {
      {"by", name_of(ruling.by)},
      {"rule", ruling.rule},
      {"layer", ruling.layer ? name_of(*ruling.layer) : ""},
      {"reading", ruling.reading},
      {"reason", ruling.reason},
      {"wouldBe", ruling.would_be ? name_of(*ruling.would_be) : ""}};
  if (arguments.has("--json")) {
    fmt::print(R"({{"decision":"{}","kind":"{}","target":{})", name_of(ruling.decision), name_of(kind),
               json_string(target));
    for (const auto& [name, value] : details)
      fmt::print(R"(,"{}":{})", name, value.empty() ? "null" : json_string(value));
    fmt::print("}}\n");
  } else {
    fmt::print("{} {}\n", name_of(ruling.decision), printable(target));
    for (const auto& [name, value] : details) {
      if (!value.empty()) fmt::print("  {:8} {}\n", name, printable(value));
    }
  }
  return std::array{0, 2, 1}.at(static_cast<size_t>(ruling.decision));
}

}  // namespace

Subcommand check_command() {
  Subcommand check{.name = "check",
                   .summary = "Say what the policy decides, and run nothing; exits 0 allow, 2 ask, 1 deny",
                   .options = policy_options(),
                   .run = run_check,
                   .takes_command = true};
  check.options.insert(
      check.options.end(),
      {{"--host", "NAME:PORT", "Check a connection instead of a command"},
       {"--http", "REQUEST", "Check 'METHOD HOST/PATH' or 'METHOD URL' instead of a command"},
       {"--write", "PATH", "Check a write instead of a command"},
       {"--json", "", "Print a JSON object"}});
  return check;
}

}  // namespace execgate
