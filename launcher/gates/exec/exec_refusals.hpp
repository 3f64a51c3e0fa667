#pragma once

#include <deque>

#include "launcher/base/event_loop.hpp"
#include "launcher/gates/exec/exec_judge.hpp"

namespace execgate {

Ruling error_ruling(std::string cause);
// Errors that the exec would have met by itself are no decisions, and are passed on in silence.
bool is_callers_own(const Error& error);

// Some shells and libraries go on along PATH after EPERM, and find the same file again as /bin/rm.
class RecentRefusals {
 public:
  void add(pid_t thread, const JudgedExec& exec);
  bool is_repeated_by(pid_t thread, const JudgedExec& exec) const;

 private:
  struct Refused {
    pid_t thread = 0;
    LineagePtr lineage;
    std::string path;
    size_t argv_hash = 0;  // the arguments themselves may be megabytes
    EventLoop::Clock::time_point time;
  };
  std::deque<Refused> refused_;
};

}  // namespace execgate
