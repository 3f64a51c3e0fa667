#pragma once

#include "launcher/base/fd.hpp"
#include "launcher/state/policy_loader.hpp"

// What past runs have left, and which of it may go.
namespace execgate {

struct StoredItem {
  enum class Kind { log, cache, home, snapshots };
  enum class Fate {
    keep,
    remove,
    ask,  // it may hold work that exists nowhere else
  };
  Kind kind;
  Fate fate = Fate::keep;
  Words paths{};  // the first names it
  std::string workspace{};
  uint64_t bytes = 0;
};

// The default logs. The newest stays, as do those of live runs.
std::vector<StoredItem> stored_logs(const Places& places, const Policy& policy);
// Every private home, and the caches of those that need asking as items of their own.
std::vector<StoredItem> stored_homes(const Places& places);
// An error where some of it stays.
Result<> remove_stored(const StoredItem& item);

bool is_gone(const std::string& workspace);

// Marks a private home as the workspace's, and as in use until the descriptor closes.
Fd mark_home_in_use(const std::string& private_home, const std::string& workspace);
// Removes what is past the policy's limits and needs no asking. It looks once a day.
void expire_stored(const Places& places, const Policy& policy);

}  // namespace execgate
