#pragma once

#include "launcher/decide/audit_reader.hpp"

namespace execgate {

// How `log` and `watch` word a record. All of it is printable.
struct DecisionText {
  static DecisionText of(const AuditRecord& record);

  std::string clock;   // HH:MM:SS
  std::string action;  // a command line, "connect HOST:PORT" or "write PATH"
  std::string cause;   // what decided, and why
};

// Whether the record only says that something already allowed went on with its work.
bool is_routine(const AuditRecord& record);

}  // namespace execgate
