#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "launcher/relay/credentials.hpp"
#include "launcher/relay/program/pipe_pool.hpp"
#include "launcher/relay/relay.hpp"

namespace execgate {

// What the connections of one relay share.
struct RelayCommons {
  Credentials& credentials;
  PipePool pipes{};
  std::vector<char> buffer = std::vector<char>(128 << 10);
  size_t connections = 0;

  std::atomic<bool> made_progress = false;  // outward
  std::mutex mutex{};
  std::condition_variable sending_ended{};
  size_t still_sending = 0;
};

// On the relay's thread. The job has been counted in `still_sending`.
void start_relayed_connection(boost::asio::io_context& context, RelayCommons& commons, RelayJob job);

}  // namespace execgate
