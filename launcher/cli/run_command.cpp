#include "launcher/cli/run_command.hpp"

#include <charconv>

#include "launcher/decide/control_server.hpp"
#include "launcher/gates/file/file_gate.hpp"
#include "launcher/gates/preload/preload_backend.hpp"
#include "launcher/run/init.hpp"
#include "launcher/setup/agent_setup.hpp"

namespace execgate {
namespace {

constexpr double longest_ask_timeout = 1e8;

Result<Desk::Options> desk_options(const Arguments& arguments) {
  Desk::Options options;
  if (arguments.has("--control"))
    options.control_hint = fmt::format("--control {} ", shell_quoted(arguments.one("--control")));
  if (!arguments.has("--ask-timeout")) return options;
  const std::string text = arguments.one("--ask-timeout");
  double seconds = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seconds);
  if (error != std::errc{} || *end != '\0' || !(seconds >= 0 && seconds <= longest_ask_timeout)) {
    return fail("--ask-timeout takes a number of seconds, not {}", shell_quoted(text));
  }
  options.timeout =
      std::chrono::duration_cast<EventLoop::Clock::duration>(std::chrono::duration<double>(seconds));
  return options;
}

bool lets_sudo_run(const Policy& policy) {
  const auto names_sudo = [](const CommandRule& rule) {
    return base_name(rule.match.substr(0, rule.match.find(' '))) == "sudo";
  };
  return std::ranges::any_of(policy.allow, names_sudo) || std::ranges::any_of(policy.ask, names_sudo);
}

// One run. Each part may use those above it, and is destroyed before them.
class Run {
 public:
  Run(const Arguments& arguments, InheritedState inherited, Privileges privileges, Places places,
      LoadedPolicy loaded)
      : arguments_(arguments),
        inherited_(inherited),
        privileges_(privileges),
        places_(std::move(places)),
        loaded_(std::move(loaded)) {}

  Result<int> execute() {
    TRY(open_desk());
    TRY(open_gates());
    const auto prompt = arguments_.has("--no-prompt") ? Terminal::Prompt::off : Terminal::Prompt::on;
    const auto terminal = TRY(Terminal::create(*loop_, *desk_, prompt));
    const auto filter = backend_->traps_calls() ? std::optional(files_->filter_features()) : std::nullopt;
    Spawned root = TRY(spawn({command_, environment_, inherited_, filter, privileges_,
                              [&] { return confine_child(*terminal); }, backend_->exec_function()}));
    listener_->diverts_refusal = [&](const Target& target) {
      return terminal->stderr_is_full_screen(target);
    };
    if (filter) listener_->start(std::move(root.notifications));
    TRY(terminal->child_started(root.process));
    auto status = supervise(*loop_, *tracer_, *terminal, root.process);
    desk_->withdraw_all();
    listener_->stop();
    return status;
  }

 private:
  Result<> open_desk() {
    loop_ = TRY(EventLoop::create());
    tracer_.emplace(*loop_);
    listener_.emplace(*loop_, *tracer_);
    listener_->divergence().identity = privileges_.setuid_works();
    desk_.emplace(*loop_, SavedApprovals(places_, loaded_.workspace), TRY(desk_options(arguments_)));
    audit_ = TRY(AuditLog::open(arguments_.one("--audit"), places_));
    control_ = TRY(ControlServer::create(*loop_, *desk_, arguments_.one("--control"), places_));
    audit_->set_observer([this](std::string_view line) { control_->publish_decision(line); });
    arbiter_.emplace(*desk_, *audit_);
    return {};
  }

  Result<> open_gates() {
    backend_ = TRY(arguments_.one("--backend") == "preload" ? preload_backend(*loop_, loaded_, places_)
                                                            : seccomp_backend(*tracer_, loaded_.policy));
    const GateServices services{*loop_, *listener_, backend_->lineages(), *arbiter_};
    Words protected_files{control_->files()[0]};
    if (!audit_->path().empty()) protected_files.push_back(audit_->path());
    files_ = TRY(FileGate::create(
        services, {arguments_, loaded_, places_, protected_files, backend_->traps_calls()}, environment_));
    const auto agent_may_write = [this](const std::string& path) { return files_->agent_may_write(path); };
    trust_ = TRY(PolicyTrust::begin_run(loaded_, places_, agent_may_write));
    credentials_ =
        TRY(Credentials::create(arguments_, loaded_, places_, files_->temporary_folder(), environment_));
    network_ = TRY(backend_->guard_network(services, *files_, *credentials_, environment_));
    judge_.emplace(loaded_.policy, TRY(set_up_agent(loaded_, places_, command_, environment_)),
                   agent_may_write);
    judge_->hide([this](const std::string& path) { return files_->hides(path); });
    execs_ = backend_->guard_execs(services, *judge_);
    return {};
  }

  const char* confine_child(const Terminal& terminal) const noexcept {
    if (const char* failed = terminal.enter_child()) return failed;
    if (!backend_->mark_child()) return "cannot mark the process";
    if (!privileges_.prepare_child()) return "cannot set no_new_privs";
    return files_->confine_child();
  }

  const Arguments& arguments_;
  InheritedState inherited_;
  Privileges privileges_;
  Places places_;
  LoadedPolicy loaded_;
  Words command_ = arguments_.command;
  Environment environment_ = own_environment();

  std::unique_ptr<EventLoop> loop_;
  std::optional<Tracer> tracer_;
  std::optional<Listener> listener_;
  std::optional<Desk> desk_;
  std::unique_ptr<AuditLog> audit_;
  std::unique_ptr<ControlServer> control_;
  std::optional<Arbiter> arbiter_;

  std::unique_ptr<Backend> backend_;
  std::unique_ptr<FileGate> files_;
  std::unique_ptr<PolicyTrust> trust_;
  std::unique_ptr<Credentials> credentials_;
  std::unique_ptr<NetworkGate> network_;
  std::optional<ExecJudge> judge_;
  std::unique_ptr<Backend::ExecGates> execs_;
};

}  // namespace

Result<int> run_in_sandbox(const Arguments& arguments, const std::function<Result<>(Policy&)>& adjust) {
  if (arguments.command.empty()) return fail("nothing to run: give a command after --");
  Privileges privileges = TRY(Privileges::become(arguments.one("--user")));
  Places places = TRY(Places::find());
  LoadedPolicy loaded = TRY(load_policy(arguments, arguments.command, places));
  if (adjust) TRY(adjust(loaded.policy));
  TRY(privileges.settle(lets_sudo_run(loaded.policy)));
  for (const std::string& warning : loaded.warnings) report(warning);
  return Run(arguments, TRY(InheritedState::take_over()), privileges, std::move(places), std::move(loaded))
      .execute();
}

Subcommand run_command() {
  Subcommand run{.name = "run",
                 .summary = "Run a command, and judge all that it and its descendants do",
                 .options = policy_options(),
                 .run = [](const Arguments& arguments) { return run_in_sandbox(arguments); },
                 .takes_command = true};
  const std::vector<Option> own{
      {"--user", "USER[:GROUP]", "Run as this user; needs root"},
      {"--control", "PATH", "The socket for approvers (default: one in a private folder)"},
      {"--ask-timeout", "SECONDS", "Deny a question after this long, approver or not; 0 denies at once"},
      {"--no-prompt", "", "Do not ask in this terminal"},
      {"--audit", "FILE", "The audit log, or - for stderr (default: a file in the state folder)"},
      {"--backend",
       "NAME",
       "seccomp (default), or the weaker preload where that is missing",
       Option::Count::optional,
       {"seccomp", "preload"}}};
  for (const auto& more : {file_options(), credential_options(), own})
    run.options.insert(run.options.end(), more.begin(), more.end());
  return run;
}

}  // namespace execgate
