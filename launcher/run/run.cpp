#include "launcher/run/run.hpp"

#include "launcher/decide/control_server.hpp"
#include "launcher/gates/file/file_gate.hpp"
#include "launcher/gates/preload/preload_backend.hpp"
#include "launcher/run/init.hpp"
#include "launcher/setup/agent_setup.hpp"

namespace execgate {
namespace {

Desk::Options desk_options(const RunOptions& options) {
  return {options.ask_timeout,
          options.control.empty() ? "" : fmt::format("--control {} ", shell_quoted(options.control))};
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
  Run(const RunOptions& options, InheritedState inherited, Privileges privileges, Places places,
      LoadedPolicy loaded)
      : options_(options),
        inherited_(inherited),
        privileges_(privileges),
        places_(std::move(places)),
        loaded_(std::move(loaded)) {}

  Result<int> execute() {
    TRY(open_desk());
    TRY(open_gates());
    const auto prompt = options_.prompt ? Terminal::Prompt::on : Terminal::Prompt::off;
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
    desk_.emplace(*loop_, SavedApprovals(places_, loaded_.workspace), desk_options(options_));
    audit_ = TRY(AuditLog::open(options_.audit, places_));
    control_ = TRY(ControlServer::create(*loop_, *desk_, options_.control, places_));
    audit_->set_observer([this](std::string_view line) { control_->publish_decision(line); });
    arbiter_.emplace(*desk_, *audit_);
    return {};
  }

  Result<> open_gates() {
    backend_ =
        TRY(options_.backend == RunOptions::Backend::preload ? preload_backend(*loop_, loaded_, places_)
                                                             : seccomp_backend(*tracer_, loaded_.policy));
    const GateServices services{*loop_, *listener_, backend_->lineages(), *arbiter_};
    Words protected_files{control_->files()[0]};
    if (!audit_->path().empty()) protected_files.push_back(audit_->path());
    files_ = TRY(FileGate::create(
        services, {options_, loaded_, places_, protected_files, backend_->traps_calls()}, environment_));
    const auto agent_may_write = [this](const std::string& path) { return files_->agent_may_write(path); };
    trust_ = TRY(PolicyTrust::begin_run(loaded_, places_, agent_may_write));
    credentials_ =
        TRY(Credentials::create(options_, loaded_, places_, files_->temporary_folder(), environment_));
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

  const RunOptions& options_;
  InheritedState inherited_;
  Privileges privileges_;
  Places places_;
  LoadedPolicy loaded_;
  Words command_ = options_.command;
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

Result<int> run_in_sandbox(const RunOptions& options, const std::function<Result<>(Policy&)>& adjust) {
  if (options.command.empty()) return fail("nothing to run: give a command after --");
  Privileges privileges = TRY(Privileges::become(options.user));
  Places places = TRY(Places::find());
  LoadedPolicy loaded = TRY(load_policy(options, options.command, places));
  if (adjust) TRY(adjust(loaded.policy));
  TRY(privileges.settle(lets_sudo_run(loaded.policy)));
  for (const std::string& warning : loaded.warnings) report(warning);
  return Run(options, TRY(InheritedState::take_over()), privileges, std::move(places), std::move(loaded))
      .execute();
}

}  // namespace execgate
