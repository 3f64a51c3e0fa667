#include "launcher/run/run.hpp"

#include "engine/policy/entry_warnings.hpp"
#include "launcher/base/temporary_folder.hpp"
#include "launcher/box/box_run.hpp"
#include "launcher/box/engine/docker_engine.hpp"
#include "launcher/decide/control_server.hpp"
#include "launcher/gates/file/file_gate.hpp"
#include "launcher/gates/preload/preload_backend.hpp"
#include "launcher/gates/socket/private/private_unix_access.hpp"
#include "launcher/relay/secret_handover.hpp"
#include "launcher/run/live_policy.hpp"
#include "launcher/run/retention.hpp"
#include "launcher/run/snapshot_setup.hpp"
#include "launcher/run/supervise.hpp"
#include "launcher/sandbox/resource_limits.hpp"
#include "launcher/sandbox/view_choice.hpp"
#include "launcher/snapshots/changes.hpp"
#include "launcher/snapshots/workspace_lock.hpp"
#include "launcher/state/state_upkeep.hpp"

namespace execgate {
namespace {

constexpr int exit_after_denial = 3;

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
      LoadedPolicy loaded, ChosenView chosen, EventLoop& loop, RelayClient& relay, SecretHandover& secrets,
      LivePolicy::Adjust adjust, const ResourceLimits& limits, uid_t user)
      : options_(options),
        inherited_(inherited),
        privileges_(privileges),
        limits_(limits),
        user_(user),
        places_(std::move(places)),
        loaded_(std::move(loaded)),
        policy_(PolicyPtr(PolicyPtr(), &loaded_.policy)),
        adjust_(std::move(adjust)),
        request_{options_, loaded_, places_, environment_for_sandbox(options), chosen.machine()},
        namespaces_(std::move(chosen.namespaces)),
        loop_(loop),
        relay_(relay),
        secrets_(secrets) {}

  // `box` is null for a plain run.
  Result<int> execute(BoxRun* box) {
    box_ = box;
    request_.box = box != nullptr ? box->setup() : nullptr;
    TRY(open_desk());
    TRY(set_up());
    TRY(open_gates());
    follow_changes();
    if (box != nullptr) listener_->before_other_user = [box] { box->note_other_user(); };
    if (wants_snapshots(request_)) snapshots_ = TRY(begin_snapshots(loop_, places_, *sandbox_, *judge_));
    auto status = run_command();
    // The terminal is the user's again.
    if (snapshots_) snapshots_->finish();
    report_denials();
    limits_.report_kills();
    expire_stored(places_, *policy_);
    return status;
  }

 private:
  Result<int> run_command() {
    if (options_.docker) {
      const auto splice = [this](Fd client, Fd engine) {
        return relay_.carry({.client = std::move(client), .upstream = std::move(engine), .destination = {}});
      };
      engine_ = TRY(
          DockerEngine::create({loop_, *tracer_, *listener_, backend_->lineages(), *namespaces_, *sandbox_,
                                inherited_, limits_, policy_, files_->guards_streams(), splice}));
    }
    wipe_dead_stack();
    const auto prompt = options_.prompt ? Terminal::Prompt::on : Terminal::Prompt::off;
    const auto terminal = TRY(Terminal::create(loop_, view(), *desk_, prompt, options_.audit == "-"));
    audit_->set_stderr_writer(std::bind_front(&OutputPipes::write_to_stderr, &terminal->output_pipes()));
    const auto begun =
        audit_->begin({loaded_.workspace, loaded_.profile->name, namespaces_ != nullptr, user_}, *policy_);
    auto status = begun ? start_and_wait(*terminal) : Failure(begun.error());
    if (status && *status == 0 && options_.fail_on_denial && arbiter_->denials() > 0) {
      report(fmt::format("--fail-on-denial: {} denied", arbiter_->denials()));
      status = exit_after_denial;
    }
    audit_->end(status.value_or(exit_own_failure), arbiter_->denials());
    return status;
  }

  Result<int> start_and_wait(Terminal& terminal) {
    const auto filter = request_.holds_calls() ? std::optional(files_->filter()) : std::nullopt;
    Spawned root = TRY(spawn({sandbox_->command, sandbox_->environment(), inherited_, filter, privileges_,
                              [&] { return confine_child(terminal); },
                              request_.box != nullptr ? execute_in_box : backend_->exec_function(),
                              namespaces_.get(), request_.box != nullptr ? request_.box->folder : ""}));
    // An engine starts later, and sudo is to work in its containers.
    if (!engine_) TRY(Privileges::give_up_unneeded());
    listener_->diverts_refusal = [&](const Target& target) { return terminal.stderr_is_full_screen(target); };
    if (filter) TRY(listener_->start(std::move(root.notifications), *filter));
    TRY(terminal.child_started(root.process));
    auto status = supervise(
        loop_, *tracer_, terminal, root.process, namespaces_.get(),
        [this](pid_t process) { return secrets_.is_own_process(process); },
        policy_->max_time.value_or(unlimited));
    desk_->withdraw_all();
    if (snapshots_) snapshots_->stop();
    listener_->stop();
    if (engine_) engine_->stop_listening();
    if (box_ != nullptr) box_->hand_back(sandbox_->plan.rules);
    relay_.finish();
    secrets_.note_end();
    return status;
  }

  // An agent shows its refusals to the model. Another command's stderr has them already.
  void report_denials() const {
    if (arbiter_->denials() == 0 || (loaded_.profile->name == "none" && !options_.snapshots.has_value()))
      return;
    const std::string file = options_.audit.empty() ? "" : " " + shell_quoted(audit_->path());
    report(counted(arbiter_->denials(), "denial") +
           (audit_->path().empty() ? "" : fmt::format(": see `execgate log --denied{}`", file)));
  }

  const View& view() const { return namespaces_ ? namespaces_->view() : View::own(); }

  Result<> open_desk() {
    tracer_.emplace(loop_);
    listener_.emplace(loop_, *tracer_);
    listener_->context().identity = privileges_.setuid_works() || options_.has_many_users();
    listener_->context().view = &view();
    desk_.emplace(loop_, SavedApprovals(places_, loaded_.workspace), desk_options(options_));
    audit_ = TRY(AuditLog::open(options_.audit, places_));
    control_ = TRY(ControlServer::create(loop_, *desk_, options_.control, places_));
    control_->approver_groups = policy_->approver_groups;
    audit_->set_observer([this](std::string_view line) { control_->publish_decision(line); });
    arbiter_.emplace(*desk_, *audit_, policy_);
    return {};
  }

  Result<> set_up() {
    backend_ = TRY(options_.backend == RunOptions::Backend::preload ? preload_backend(loop_, loaded_, places_)
                                                                    : seccomp_backend(*tracer_));
    backend_->adapt(request_.environment);
    request_.protected_files = {control_->files()[0], audit_->path()};
    for (const AuditSink& sink : policy_->audit_sinks) {
      if (!sink.is_syslog) request_.protected_files.push_back(sink.socket);
    }
    run_folder_.emplace(TRY(TemporaryFolder::create(request_.environment, loaded_.workspace)));
    request_.find_refused_sockets = options_.docker ? all_refused_datagram_sockets : refused_datagram_sockets;
    SettingsSecrets& in_settings = *TRY(secrets_.open_settings(loaded_.policy, request_.environment));
    const auto set_up_trust = [this](EnvironmentChanges& variables) {
      return secrets_.finish(run_folder_->path(), loaded_.workspace, request_.environment, variables);
    };
    sandbox_.emplace(TRY(describe_sandbox(request_, run_folder_->path(), in_settings, set_up_trust)));
    home_mark_ = mark_home_in_use(sandbox_->plan.private_home, loaded_.workspace);
    trust_ = TRY(PolicyTrust::begin_run(
        loaded_, places_, [this](const std::string& path) { return sandbox_->may_write_on_host(path); }));
    return namespaces_ ? namespaces_->start_mounting(sandbox_->mounts) : Result<>();
  }

  Result<> open_gates() {
    const GateServices services{loop_, *listener_, backend_->lineages(), *arbiter_};
    // Only in a box, or with an engine, do the first gates look into the view.
    if (box_ != nullptr) TRY(namespaces_->finish_mounting());
    network_ = TRY(backend_->guard_network({services, policy_, *sandbox_, relay_, namespaces_.get()}));
    sandbox_->commands.finds_destructive = wants_snapshots(request_);
    judge_.emplace(
        loaded_.policy, sandbox_->commands,
        [this](const std::string& path) { return sandbox_->may_write(path); },
        request_.box != nullptr ? view() : View::own());
    judge_->hide([this](const std::string& path) { return sandbox_->hides(path); });
    if (namespaces_) TRY(namespaces_->finish_mounting());
    files_ = TRY(FileGate::create(services, request_, *sandbox_, view()));
    execs_ = backend_->guard_execs(services, *judge_);
    return {};
  }

  void follow_changes() {
    policy_.on_change([this] { judge_->replace_policy(*policy_); });
    policy_.on_change([this] { files_->note_mounts(); });
    policy_.on_change([this] {
      audit_->follow(*policy_);
      control_->approver_groups = policy_->approver_groups;
    });
    live_.emplace(policy_, request_, *sandbox_, namespaces_.get(), relay_, adjust_);
    listener_->before_judging = [this] { live_->follow_organisation(); };
    judge_->before_start = [this](const Words& argv) { live_->files().follow_worktrees(argv); };
    control_->reload = [this] {
      const std::string_view program = base_name(options_.command.at(0));
      Words left = live_->reload();
      std::ranges::move(secrets_.reload(*policy_), std::back_inserter(left));
      return Reloaded{fmt::format("of {} in {} (pid {})", program, loaded_.workspace, ::getpid()), left};
    };
  }

  const char* confine_child(const Terminal& terminal) const noexcept {
    if (const char* failed = terminal.enter_child()) return failed;
    if (!limits_.apply_in_child(namespaces_ != nullptr)) return "cannot apply the limits";
    if (!backend_->mark_child()) return "cannot mark the process";
    if (!privileges_.prepare_child()) return "cannot set no_new_privs";
    return files_->confine_child();
  }

  const RunOptions& options_;
  InheritedState inherited_;
  Privileges privileges_;
  const ResourceLimits& limits_;
  uid_t user_;
  Places places_;
  LoadedPolicy loaded_;
  PolicyInForce policy_;  // at first that of `loaded_`, which it does not own
  LivePolicy::Adjust adjust_;
  SetupRequest request_;
  BoxRun* box_ = nullptr;
  std::unique_ptr<Namespaces> namespaces_;  // null in the shared view

  EventLoop& loop_;
  RelayClient& relay_;
  SecretHandover& secrets_;
  std::optional<Tracer> tracer_;
  std::optional<Listener> listener_;
  std::unique_ptr<DockerEngine> engine_;  // the gates' calls lead to its listeners
  std::optional<Desk> desk_;
  std::unique_ptr<AuditLog> audit_;
  std::unique_ptr<ControlServer> control_;
  std::optional<Arbiter> arbiter_;

  std::unique_ptr<Backend> backend_;
  std::optional<TemporaryFolder> run_folder_;
  std::optional<SandboxDescription> sandbox_;
  Fd home_mark_;
  std::unique_ptr<PolicyTrust> trust_;
  std::unique_ptr<FileGate> files_;
  std::unique_ptr<NetworkGate> network_;
  std::optional<ExecJudge> judge_;
  std::unique_ptr<Backend::ExecGates> execs_;
  std::optional<LivePolicy> live_;
  std::unique_ptr<RunSnapshots> snapshots_;
};

}  // namespace

Result<int> run_in_sandbox(RunOptions& options, const std::function<Result<>(Policy&)>& adjust) {
  if (options.command.empty()) return fail("nothing to run: give a command after --");
  Privileges privileges = TRY(Privileges::become(options.user));
  Places places = TRY(Places::find());
  const Leftovers leftovers = clear_leftovers(places);
  const auto box = TRY(BoxRun::open(options, places));
  LoadedPolicy loaded = TRY(load_policy(options, options.command, places));
  if (adjust) TRY(adjust(loaded.policy));
  const uid_t user = ::geteuid();
  const ResourceLimits limits = TRY(ResourceLimits::prepare(loaded.policy));
  if (box) TRY(box->enter(loaded.policy));
  const InheritedState inherited = TRY(InheritedState::take_over());
  const Fd keeps_undo_out = TRY(lock_for_run(places, loaded.workspace));
  const auto loop = TRY(EventLoop::create());
  RelayClient relay(*loop);
  SecretHandover secrets(relay, options, places);
  // Before anything is forked.
  TRY(secrets.begin(loaded));
  const bool sudo_wanted = lets_sudo_run(loaded.policy);
  ChosenView view = TRY(choose_view(options, loaded.policy, sudo_wanted && privileges.could_gain_root()));
  TRY(box ? privileges.settle_for_many_users(box->setup() != nullptr)
          : privileges.settle(sudo_wanted && !view.namespaces));
  if (view.is_a_fallback) report("this run shares your machine: " + view.why_shared);
  if (!privileges.setuid_works()) std::ranges::for_each(setuid_warnings(loaded.policy), report);
  for (const std::string& warning : loaded.warnings) report(warning);
  return Run(options, inherited, privileges, std::move(places), std::move(loaded), std::move(view), *loop,
             relay, secrets, adjust, limits, user)
      .execute(box.get());
}

}  // namespace execgate
