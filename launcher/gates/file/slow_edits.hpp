#pragma once

#include <list>
#include <map>

#include "launcher/gates/gate_services.hpp"

namespace execgate {

// A file system with a server behind it can take as long as it likes. So a change there is made on a thread
// of its own, while the other calls are served.
class SlowEdits {
 public:
  explicit SlowEdits(EventLoop& loop) : loop_(loop) {}

  // Whether a change to this file should be given to start().
  bool wants(int file, dev_t device);
  // Like answer_with(). `system_call` must own all that it uses.
  Result<> start(const CallPtr& call, std::function<long()> system_call);

 private:
  struct Running {
    Fd outcome;
    Subscription watch;
  };
  EventLoop& loop_;
  std::map<dev_t, bool> is_slow_;
  std::list<Running> running_;
};

}  // namespace execgate
