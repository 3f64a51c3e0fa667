#include "launcher/decide/decision_text.hpp"

#include <unistd.h>

#include "launcher/state/accounts.hpp"

namespace execgate {
namespace {

std::string_view in_plain_words(Basis basis) {
  switch (basis) {
    case Basis::root:
      return "your command";
    case Basis::carrier:
      return "shell or wrapper";
    case Basis::grant:
      return "its parent is allowed";
    case Basis::profile:
      return "agent's profile";
    case Basis::timeout:
      return "no answer";
    default:
      return name_of(basis);
  }
}

std::string cause_of(const AuditRecord& record) {
  std::string cause(in_plain_words(record.by));
  if (record.by == Basis::approver) {
    cause = record.decision == Decision::allow ? "approved" : "rejected";
    if (record.scope == "run") cause += " for the run";
    if (record.scope == "always") cause += " always";
    if (record.scope == "prefix") cause += " by its prefix";
    static const std::string reader = user_name(::geteuid());
    if (!record.approver.empty() && record.approver != reader) cause += ", answered by " + record.approver;
  }
  if (!record.rule.empty())
    cause.append(record.by == Basis::rule ? " \"" : ", rule \"").append(record.rule) += '"';
  if (record.would_be)
    cause += fmt::format(", would be {}", *record.would_be == Decision::deny ? "denied" : "asked about");
  if (!record.would_be_rule.empty()) cause += fmt::format(" by \"{}\"", record.would_be_rule);
  if (record.traced) cause += ", traced";
  if (record.unguarded) cause += ", unguarded";
  if (record.truncated) cause += ", cut short";
  if (!record.reason.empty()) cause.append(": ").append(record.reason);
  return cause;
}

}  // namespace

DecisionText DecisionText::of(const AuditRecord& record) {
  const char* verb = std::array{"", "connect ", "write ", ""}.at(static_cast<size_t>(record.kind));
  return {
      .clock = record.time.size() >= 19 ? printable(std::string_view(record.time).substr(11, 8)) : "--:--:--",
      .action = verb + printable(record.target),
      .cause = printable(cause_of(record))};
}

bool is_routine(const AuditRecord& record) {
  return record.decision == Decision::allow && !record.would_be &&
         (record.by == Basis::grant || record.by == Basis::carrier || record.by == Basis::profile);
}

}  // namespace execgate
