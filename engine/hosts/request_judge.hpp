#pragma once

#include "engine/hosts/request_list.hpp"

namespace execgate {

Ruling ambiguous_request_ruling(std::string_view cause);

// A policy's `http` rules.
class RequestJudge {
 public:
  static Result<RequestJudge> create(const Policy& policy);

  bool has_rules() const { return has_rules_; }
  // Whether some rule names the host, so that each request there must be judged. Port 0 means any.
  bool inspects(const Destination& host) const;
  // What lets a connection be made for the sake of some requests, if a rule does.
  std::optional<Ruling> opening(const Destination& host) const;
  // `of_host` is what the host rules alone say.
  Ruling judge(const Request& request, const Ruling& of_host) const;

 private:
  Ruling judge_by_opening_rules(const Request& request, const Ruling& of_host) const;
  Ruling unlisted(const Request& request, const Entry& allow) const;

  Setting posture_;
  bool has_rules_ = false, is_closed_ = false;
  RequestList deny_, ask_, allow_;
  RequestList tightening_ask_, tightening_allow_;  // users' rules under an organisation's list
};

}  // namespace execgate
