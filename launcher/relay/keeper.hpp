#pragma once

#include <sys/types.h>

#include <functional>

#include "launcher/state/login_store.hpp"

namespace execgate {

// The process that runs the relay's errands (see protocol/errands.hpp), each in a child of its own. It never
// sees a secret itself. It is forked before the supervisor gives up rights that the user's programs may need.
class Keeper {
 public:
  struct Setting {
    Places places;
    const LoginStore* logins;                 // may be null
    std::function<Result<Words>()> writable;  // the folders in which the sandbox can plant a program
    std::optional<Environment> commands{};    // those of the start, where the sandbox can write the store
  };
  Keeper() = default;
  Keeper(const Keeper&) = delete;
  ~Keeper();

  // While this process has one thread and no secret. Gives the relay's end of the keeper's socket.
  Result<Fd> start(const Setting& setting);
  pid_t process() const { return process_; }

 private:
  pid_t process_ = 0;
};

// A file in memory that nobody can change, from which a secret's command gets its environment.
Result<Fd> seal_environment(const Environment& environment);
Result<Environment> read_sealed_environment(int file);

}  // namespace execgate
