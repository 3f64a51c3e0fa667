#include "launcher/gates/backend.hpp"
#include "launcher/gates/exec/exec_gate.hpp"

namespace execgate {
namespace {

class SeccompBackend : public Backend {
 public:
  SeccompBackend(Tracer& tracer, std::unique_ptr<Lineages> lineages)
      : tracer_(tracer), lineages_(std::move(lineages)) {}

  Lineages& lineages() override { return *lineages_; }

  Result<std::unique_ptr<NetworkGate>> guard_network(const NetworkSetup& setup) override {
    return NetworkGate::create(setup);
  }

  std::unique_ptr<ExecGates> guard_execs(const GateServices& services, ExecJudge& judge) override {
    return std::make_unique<Gates>(services, tracer_, judge);
  }

  bool mark_child() const noexcept override { return lineages_->tag_child(); }
  ExecFunction* exec_function() const override { return ::execvpe; }

 private:
  struct Gates : ExecGates {
    Gates(const GateServices& services, Tracer& tracer, ExecJudge& judge)
        : processes(services, tracer, [&judge] { return judge.could_refuse(); }),
          execs(services, tracer, processes, judge) {}
    ProcessGate processes;
    ExecGate execs;
  };

  Tracer& tracer_;
  std::unique_ptr<Lineages> lineages_;
};

}  // namespace

Result<std::unique_ptr<Backend>> seccomp_backend(Tracer& tracer) {
  auto lineages = Lineages::create();
  if (!lineages) {
    return fail("{}. gVisor has neither that limit nor a seccomp listener. {}", lineages.error().message,
                preload_remedy);
  }
  return std::make_unique<SeccompBackend>(tracer, std::move(*lineages));
}

}  // namespace execgate
