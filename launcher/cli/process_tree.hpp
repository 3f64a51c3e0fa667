#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>

#include "launcher/decide/audit_reader.hpp"

namespace execgate {

// The records of a log, each under the command that caused it.
class ProcessTree {
 public:
  struct Format {
    bool only_denied = false;  // and the commands that led to them
    bool colour = false;
    size_t columns = 0;  // allowed actions are cut to fit; 0 for no limit
  };

  void add(const AuditRecord& record);
  void print(const Format& format, const std::function<void(std::string_view)>& write_line) const;

 private:
  using Index = uint32_t;  // 0 is the top, and as a link means none
  struct Node {
    std::string text;  // clock, action and cause, each ended by a newline
    Index parent = 0;
    Index first_child = 0;
    Index last_child = 0;
    Index next_sibling = 0;
    uint32_t repeats = 1;
    bool denied = false;
    bool asked = false;
    bool routine = false;
    bool leads_to_denial = false;
  };
  struct Command {
    Index node;
    pid_t parent;
  };
  Index parent_of(const AuditRecord& record) const;
  static std::string line_of(const Node& node, std::string_view branches, size_t indent,
                             const Format& format);

  std::deque<Node> nodes_{1};
  std::unordered_map<pid_t, Command> running_;  // the latest command of each pid
};

}  // namespace execgate
