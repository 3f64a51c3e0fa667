#include "launcher/gates/file/file_gate.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "launcher/base/temporary_folder.hpp"
#include "launcher/gates/file/broker.hpp"
#include "launcher/gates/process/signal_calls.hpp"
#include "launcher/sandbox/confinement.hpp"
#include "launcher/setup/file_plan.hpp"

namespace execgate {
namespace {

FileTraps traps_for(Brokering brokering, int abi) {
  if (brokering == Brokering::changes_and_reads) return FileTraps::reads;
  if (brokering == Brokering::changes) return FileTraps::changes;
  return abi < Landlock::abi_with_truncation ? FileTraps::truncation : FileTraps::attributes;
}

// Under --no-filesystem.
class OpenFileGate : public FileGate {
 public:
  OpenFileGate(TemporaryFolder temporary, PathRules rules, std::optional<Landlock> signal_scope)
      : temporary_(std::move(temporary)), rules_(std::move(rules)), signal_scope_(std::move(signal_scope)) {}

  FilterFeatures filter_features() const override {
    return filter_feature::of(FileTraps::none, !signal_scope_);
  }
  const char* confine_child() const noexcept override {
    return !signal_scope_ || signal_scope_->enter() ? nullptr : "cannot keep signals inside the sandbox";
  }
  // The agent can write whatever the user can. To count all of that would leave no program that a rule could
  // allow.
  bool agent_may_write(const std::string& real_path) const override {
    return rules_.in_write_area(real_path);
  }
  bool hides(const std::string& /*real_path*/) const override { return false; }
  const std::string& temporary_folder() const override { return temporary_.path(); }

 private:
  TemporaryFolder temporary_;
  PathRules rules_;
  std::optional<Landlock> signal_scope_;
};

class ConfiningFileGate : public FileGate {
 public:
  ConfiningFileGate(const GateServices& services, TemporaryFolder temporary, PathRules rules,
                    Confinement confinement, int abi)
      : temporary_(std::move(temporary)),
        rules_(std::move(rules)),
        confinement_(std::move(confinement)),
        broker_(services, rules_),
        abi_(abi) {
    serve_attribute_calls(broker_);
    serve_open_calls(broker_);
    if (broker_.brokering() != Brokering::none) serve_entry_calls(broker_);
  }

  FilterFeatures filter_features() const override {
    return filter_feature::of(traps_for(broker_.brokering(), abi_), abi_ < Landlock::abi_with_scopes);
  }
  const char* confine_child() const noexcept override { return confinement_.enter(); }
  bool agent_may_write(const std::string& real_path) const override {
    return rules_.judge_write(real_path).decision != Decision::deny;
  }
  bool hides(const std::string& real_path) const override {
    const auto leaves_out = [&](const PathGrant& grant) {
      return !grant.except.empty() && is_within(real_path, grant.except);
    };
    return !rules_.may_read(real_path) &&
           (rules_.hiding(real_path) != nullptr || std::ranges::any_of(rules_.grants, leaves_out));
  }
  const std::string& temporary_folder() const override { return temporary_.path(); }

 private:
  TemporaryFolder temporary_;
  PathRules rules_;
  Confinement confinement_;
  Broker broker_;
  int abi_;
};

Result<> furnish(FilePlan& plan, const FileRequest& request, Environment& environment) {
  grant_installed_tools(plan, environment, request.options.command);
  TRY(share_git_settings(plan, request.places, environment));
  TRY(furnish_caches(plan, environment));
  for (const std::string& warning : plan.warnings) report("warning: " + warning);
  return {};
}

Result<> do_without_traps(PathRules& rules) {
  // Nobody can open new terminals for the sandbox.
  rules.grants.push_back({"/dev/pts", Access::device});
  // A shared folder that holds execgate's own state is left out. The sandbox still has its TMPDIR.
  std::erase_if(rules.grants, [&](const PathGrant& grant) {
    const auto lies_inside = [&](const Shield& shield) { return is_within(shield.path, grant.path); };
    return (grant.path == "/tmp" || grant.path == "/dev/shm") &&
           std::ranges::any_of(rules.shields, lies_inside);
  });
  const auto needs_more = [](const std::string& what) {
    return fail("{}, which needs the seccomp back end. Change that, or pass --no-filesystem", what);
  };
  if (rules.file_write.decision == Decision::ask) return needs_more("fileWrite is \"ask\"");
  if (const auto hole = rules.find_hole())
    return needs_more(shell_quoted(hole->path) + " is protected inside a grant");
  return {};
}

}  // namespace

Result<Ruling> check_write(const FileRequest& request, const std::string& path) {
  const FilePlan plan = TRY(FilePlan::of(request, own_environment()));
  TRY(plan.check_workspace(request));
  const std::string absolute = path_in(TRY(real_path(".")), path);
  const std::string real = locate(absolute).real;
  const auto is_device = [&](const PathGrant& grant) {
    return grant.access == Access::device && grant.path == real;
  };
  if (std::ranges::any_of(plan.rules.grants, is_device)) return Ruling{Decision::allow, Basis::fallback};
  Ruling ruling = plan.rules.judge_write(real);
  if (real != absolute) ruling.reading = real;
  return ruling;
}

Result<std::function<bool(const std::string&)>> writable_paths(const FileRequest& request) {
  FilePlan plan = TRY(FilePlan::of(request, own_environment()));
  return [rules = std::move(plan.rules)](const std::string& path) {
    return rules.judge_write(path).decision != Decision::deny;
  };
}

Result<std::string> try_file_confinement() {
  const int abi = TRY(Landlock::find_abi());
  const TemporaryFolder closed = TRY(TemporaryFolder::create(own_environment(), "/"));
  const PathRules rules{{closed.path() + "/workspace"}, {Decision::allow}, {}, {}};
  TRY(make_folders(rules.workspace[0]));
  const Confinement confinement = TRY(Confinement::create(abi, rules, Brokering::none, closed.path()));
  const pid_t child = ::fork();
  if (child == 0)
    ::_exit(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && confinement.enter() == nullptr ? 0 : 1);
  int status = -1;
  if (child < 0 || ::waitpid(child, &status, 0) < 0 || status != 0) {
    return fail(
        "Landlock is present, but failed a real try. To go on with files unconfined, pass --no-filesystem");
  }
  return fmt::format("Landlock ABI {}{}", abi,
                     abi < Landlock::abi_with_scopes ? ", with seccomp for what it lacks" : "");
}

Result<std::unique_ptr<FileGate>> FileGate::create(const GateServices& services, const FileRequest& request,
                                                   Environment& environment) {
  const bool confined = request.options.confine_files;
  const Result<int> found = Landlock::find_abi();
  if (confined && !found) return Failure(found.error());
  const int abi = found.value_or(0);
  if (abi < Landlock::abi_with_scopes) serve_signal_calls(services);

  FilePlan plan = TRY(FilePlan::of(request, environment));
  if (confined) TRY(plan.check_workspace(request));
  TemporaryFolder temporary = TRY(TemporaryFolder::create(environment, request.loaded.workspace));
  plan.rules.grants.push_back({temporary.path(), Access::write, "TMPDIR"});
  for (const char* variable : {"TMPDIR", "TMP", "TEMP"}) {
    if (variable == std::string_view("TMPDIR") || environment.get(variable))
      environment.set(variable, temporary.path());
  }
  if (confined) TRY(furnish(plan, request, environment));
  // Last, since it may move XDG_CONFIG_HOME, where the user's git settings are.
  TRY(furnish_agent_state(request, environment));
  if (!confined) {
    report(
        "--no-filesystem: files are not confined. fileWrite, filesystem and --skills have no effect, and the "
        "sandbox can read your credentials and change execgate's own files and other processes' memory");
    std::optional<Landlock> signal_scope;
    if (abi >= Landlock::abi_with_scopes) signal_scope = TRY(Landlock::for_signals_only());
    return std::make_unique<OpenFileGate>(std::move(temporary), std::move(plan.rules),
                                          std::move(signal_scope));
  }
  if (!request.traps) TRY(do_without_traps(plan.rules));
  const Brokering brokering = request.traps ? plan.rules.brokering() : Brokering::none;
  Confinement confinement =
      TRY(Confinement::create(abi, plan.rules, brokering, request.places.state, plan.opened));
  return std::make_unique<ConfiningFileGate>(services, std::move(temporary), std::move(plan.rules),
                                             std::move(confinement), abi);
}

}  // namespace execgate
