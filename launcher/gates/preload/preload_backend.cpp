#include "launcher/gates/preload/preload_backend.hpp"

#include "launcher/gates/preload/shim_exec_gate.hpp"
#include "launcher/gates/preload/shim_network.hpp"
#include "launcher/gates/preload/strays.hpp"
#include "shim/exec.h"

namespace execgate {
namespace {

constexpr std::string_view lapsed_promises =
    "--backend preload stops mistakes, not a program that means to get out. Command and network rules do not "
    "hold against direct system calls, in static, setuid and Go programs, or against a swap after the check. "
    "Nothing guards the modes, owners and times of files, nor, before Linux 6.12, signals to other "
    "processes.";

// AddressSanitizer refuses to start behind another preloaded library.
void let_sanitized_programs_run(Environment& environment) {
  const auto options = environment.get("ASAN_OPTIONS");
  environment.set("ASAN_OPTIONS",
                  fmt::format("verify_asan_link_order=0{}{}", options ? ":" : "", options.value_or("")));
}

class PreloadBackend : public Backend {
 public:
  PreloadBackend(EventLoop& loop, std::unique_ptr<ShimFolder> folder, std::unique_ptr<ShimLineages> lineages)
      : folder_(std::move(folder)), lineages_(std::move(lineages)), server_(loop, *lineages_) {
    // For the child, which starts the root command through the shim's client.
    shim_start(folder_->address_with(lineages_->issue({launch_standing()})).c_str());
  }

  ~PreloadBackend() override { end_strays(lineages_->secret()); }

  Lineages& lineages() override { return *lineages_; }

  void adapt(Environment& environment) const override {
    environment = without_shim(environment.entries());
    let_sanitized_programs_run(environment);
  }

  Result<std::unique_ptr<NetworkGate>> guard_network(const NetworkSetup& setup) override {
    TRY(server_.listen_at(folder_->socket(), setup.services.listener));
    return shim_network(server_, setup);
  }

  std::unique_ptr<ExecGates> guard_execs(const GateServices& services, ExecJudge& judge) override {
    report(lapsed_promises);
    return std::make_unique<ShimExecGate>(server_, *lineages_, *folder_, services.arbiter, judge);
  }

  bool mark_child() const noexcept override { return true; }
  ExecFunction* exec_function() const override { return shim_execvpe; }

 private:
  std::unique_ptr<ShimFolder> folder_;
  std::unique_ptr<ShimLineages> lineages_;
  ShimServer server_;
};

}  // namespace

Result<std::unique_ptr<Backend>> preload_backend(EventLoop& loop, LoadedPolicy& loaded,
                                                 const Places& places) {
  auto folder = TRY(ShimFolder::create(own_environment(), loaded.workspace, places.sandbox));
  loaded.policy.read.push_back({folder->path(), Layer::profile});
  return std::make_unique<PreloadBackend>(loop, std::move(folder), TRY(ShimLineages::create()));
}

}  // namespace execgate
