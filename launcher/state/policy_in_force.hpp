#pragma once

#include <functional>

#include "engine/base/policy.hpp"

namespace execgate {

// A run's policy. No part of it ever changes: a reload puts another in its place, between two decisions.
class PolicyInForce {
 public:
  explicit PolicyInForce(PolicyPtr first) : policy_(std::move(first)) {}
  PolicyInForce(const PolicyInForce&) = delete;

  const Policy& operator*() const { return *policy_; }
  const Policy* operator->() const { return policy_.get(); }

  // For what keeps something that it made from the policy. The one before lasts until all have been told.
  void on_change(std::function<void()> follow) { followers_.push_back(std::move(follow)); }
  void replace(PolicyPtr next) {
    policy_.swap(next);
    for (const auto& follow : followers_) follow();
  }

 private:
  PolicyPtr policy_;
  std::vector<std::function<void()>> followers_;
};

}  // namespace execgate
