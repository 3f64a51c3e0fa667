#pragma once

#include <unordered_map>

#include "launcher/decide/audit_reader.hpp"

namespace execgate {

// The network records of a log, counted by target.
class HostTable {
 public:
  struct Row {
    std::string target;
    size_t allowed = 0;
    size_t denied = 0;
    size_t asked = 0;
    std::string last_time;
    std::string last_cause;  // printable
  };

  void add(const AuditRecord& record);
  // The busiest first.
  std::vector<Row> rows(bool only_denied) const;

  static std::string as_text(const std::vector<Row>& rows, bool colour);
  static std::string as_json_lines(const std::vector<Row>& rows);

 private:
  std::unordered_map<std::string, Row> rows_;
};

}  // namespace execgate
