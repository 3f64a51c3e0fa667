#pragma once

#include <sys/types.h>

#include <functional>

#include "engine/base/result.hpp"
#include "engine/base/ruling.hpp"
#include "engine/base/text.hpp"

namespace execgate {

// One line of an audit log. Its text comes from the sandbox: pass it through printable() before showing it.
// A field that is absent or null is empty.
struct AuditRecord {
  // The others are about a run as a whole, and have only `time`, `run` and `workspace`.
  enum class Type { decision, start, end, other };
  Type type = Type::decision;
  std::string workspace;
  std::string time;
  std::string run;
  pid_t pid = 0;
  // Of a command, the command that started it; of any other action, the command that it belongs to.
  pid_t parent = 0;
  ActionKind kind = ActionKind::command;
  std::string target;
  Decision decision = Decision::deny;
  bool asked = false;
  Basis by = Basis::error;
  std::string rule;
  std::string reason;
  std::string scope;
  std::string approver;
  std::optional<Decision> would_be;
  std::string would_be_rule;
  // Commands only.
  Words argv;
  std::string exe;
  std::string cwd;
  bool traced = false;
  bool unguarded = false;
  bool truncated = false;  // some text was cut to its limit
};

// The error has the code ENOTSUP where the line is a record of a newer format.
Result<AuditRecord> parse_audit_record(std::string_view line);

// Shows `visit_decision` each decision, and `visit_other` each other record, in order, starting with the
// older part (PATH.1) of a log that 0.1.0 rotated. "-" is stdin. The arguments last only for the call. Lines
// that are no records are skipped and reported, but for a torn last line; a file that has only such lines is
// an error.
using AuditVisitor = std::function<void(const AuditRecord& record, std::string_view line)>;
Result<> read_audit_log(const std::string& path, const AuditVisitor& visit_decision,
                        const AuditVisitor& visit_other = {});

}  // namespace execgate
