#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <map>
#include <memory>
#include <set>

#include "engine/base/ruling.hpp"
#include "engine/base/text.hpp"

namespace execgate {

struct CommandRule {
  std::string match{};
  Words except{};
  std::string reason{};
  bool direct_only = false;     // scope: "direct"
  bool judge_children = false;  // children: "judge"
  Words network{};
  Layer layer = Layer::run;
  // An ask rule that decides only what would otherwise be allowed, so that it cannot soften the
  // organisation's `default`.
  bool only_tightens = false;
  bool unless_harmless = false;  // unless: "harmless"

  // The same in every policy that has this rule, so that it outlives a reload.
  std::string id(Decision decision) const {
    return fmt::format("{} {} {:d}{:d} {}", name_of(layer), name_of(decision), direct_only, unless_harmless,
                       shell_quoted(match) + " " + shell_line(except));
  }
};

// One item of a host, port, socket or path list. In a Policy, `~` and variables are already expanded, and a
// path is absolute (or an abstract socket's @name). It need not exist.
struct Entry {
  std::string text{};
  Layer layer = Layer::run;
};

struct CredentialRule {
  std::string env{};
  Words hosts{};
  std::string header{};
  std::string format{};
  Layer layer = Layer::run;
};

struct Setting {
  Decision decision = Decision::ask;
  std::optional<Layer> layer{};  // none for the default posture
  // The organisation says `ask` or `deny`, though a stricter layer may be the one that holds.
  bool is_organisations = false;
};

constexpr uint64_t unlimited = UINT64_MAX;

// Where records go besides the run's own log.
struct AuditSink {
  std::string socket{};
  bool is_syslog = false;
  bool is_required = true;  // but for a report-only file's, which must not stop anything
  bool operator==(const AuditSink&) const = default;
};

// A file that went into a policy.
struct PolicySource {
  std::string name{};
  Layer layer = Layer::run;
  std::string sha256{};
  bool reports_only = false;
  bool operator==(const PolicySource&) const = default;
};

// The rules in force, all layers merged. As constructed, it is the default posture.
struct Policy {
  std::vector<CommandRule> allow, ask, deny;
  std::map<std::string, std::string> scripts;
  // Scripts that a higher layer overrules. They are aliases in deny and ask patterns, and nowhere else.
  std::multimap<std::string, std::string> overruled_scripts;
  Setting fallback{Decision::allow};
  Setting network{Decision::deny};
  Setting file_write{Decision::allow};
  std::vector<Entry> allow_network, deny_network, allow_udp, allow_sockets;
  std::vector<Entry> allow_listen;  // ports, in decimal with no leading zero
  std::vector<Entry> read, write, hide;
  std::vector<Entry> http_allow, http_ask, http_deny;
  bool requires_private_view = false;
  bool forbids_boxes = false;
  bool forbids_docker = false;
  std::optional<uint64_t> max_processes, max_memory, max_time;  // sizes in bytes, times in seconds
  std::optional<uint64_t> log_age, log_size, home_age;
  std::vector<AuditSink> audit_sinks;
  Words approver_groups;  // only their members answer the organisation's questions
  std::vector<PolicySource> sources;
  // The policy that would hold if its report-only files were enforced. Null where there are none.
  std::shared_ptr<const Policy> if_enforced;
  std::vector<CredentialRule> credentials;
  std::set<std::string_view> closed_keys;  // allow lists that only the organisation can add to

  bool has_request_rules() const { return !http_allow.empty() || !http_ask.empty() || !http_deny.empty(); }
};

using PolicyPtr = std::shared_ptr<const Policy>;

}  // namespace execgate
