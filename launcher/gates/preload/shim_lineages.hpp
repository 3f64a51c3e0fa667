#pragma once

#include "launcher/kernel/lineage.hpp"

namespace execgate {

// Knows each process's lineage by a token. An exec gets it in the environment, and the shim keeps it in
// memory, which a fork copies. So here too a fork has the standing that its parent had at that moment.
class ShimLineages : public Lineages {
 public:
  // A token is the run's secret and a number, both in hexadecimal.
  static constexpr size_t secret_size = 22;

  static Result<std::unique_ptr<ShimLineages>> create();
  ShimLineages(uint64_t own_tag, std::string secret) : Lineages(own_tag), secret_(std::move(secret)) {}

  const std::string& secret() const { return secret_; }
  std::string issue(Lineage lineage);
  // Null where the token is not of this run. One that has been forgotten has a lineage that gives nothing.
  LineagePtr redeem(std::string_view token);

  // The thread whose call is being served, which alone of() knows.
  void serve(pid_t thread, LineagePtr lineage) { served_ = {thread, std::move(lineage)}; }
  LineagePtr of(const Target& target) const override;
  bool is_inside(pid_t thread) const override;

 private:
  void forget_ended();

  struct Issued {
    LineagePtr lineage;
    bool used = true;  // since the last sweep
  };
  std::string secret_;
  uint64_t last_number_ = 0;
  std::unordered_map<uint64_t, Issued> issued_;
  size_t next_sweep_ = 0;
  std::pair<pid_t, LineagePtr> served_;
};

}  // namespace execgate
