#pragma once

#include <set>

#include "engine/learn/request_learner.hpp"

namespace execgate {

// Collects what one run needed, and writes the policy that allows just that.
class Learner {
 public:
  // `base` is the policy that the run was given. Its run layer is carried over, less its ask rules and the
  // allow rules that went unused.
  Learner(Policy base, std::string workspace) : base_(std::move(base)), workspace_(std::move(workspace)) {}

  // An action that was allowed: by the rule of that text, or with no rule by `default`.
  void add_command(std::string_view target, std::string_view rule);
  void add_host(std::string_view target, std::string_view rule);
  void add_request(std::string_view target, std::string_view rule) { requests_.add(target, rule); }

  std::string policy_text() const;

 private:
  std::vector<CommandRule> command_rules() const;
  std::vector<Entry> host_rules() const;

  Policy base_;
  std::string workspace_;
  RequestLearner requests_{base_};
  // Each line's words as a pattern spells them, by the leading words that say what it does.
  std::map<Words, std::set<Words>> lines_;
  std::set<std::string> hosts_;
  std::set<std::string, std::less<>> used_rules_;
};

}  // namespace execgate
