#include "launcher/cli/control_link.hpp"

#include <poll.h>

#include <chrono>
#include <thread>

#include "launcher/base/io.hpp"
#include "launcher/decide/control_client.hpp"

namespace execgate {
namespace {

Result<ControlClient> connect_once_started(const std::string& path) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    auto client = ControlClient::connect(path);
    const auto waited = std::chrono::steady_clock::now() - start;
    if (client || waited > 30s || (client.error().code != ENOENT && client.error().code != ECONNREFUSED))
      return client;
    std::this_thread::sleep_for(waited < 1s ? 2ms : 20ms);
  }
}

}  // namespace

Result<int> link_to_control(const std::string& path) {
  if (path.empty()) return fail("--json needs --control");
  const ControlClient client = TRY(connect_once_started(path));
  std::array<pollfd, 2> sources{{{client.fd(), POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}}};
  std::array<char, 65536> buffer;
  for (;;) {
    TRY(checked(TEMP_FAILURE_RETRY(::poll(sources.data(), sources.size(), -1)), "poll"));
    for (pollfd& source : sources) {
      if (source.revents == 0) continue;
      const bool is_run = source.fd == client.fd();
      const ssize_t size = ::read(source.fd, buffer.data(), buffer.size());
      if (size <= 0 && is_run) return 0;
      if (size <= 0) source.fd = -1;
      if (size > 0)
        TRY(write_all(is_run ? STDOUT_FILENO : client.fd(), {buffer.data(), static_cast<size_t>(size)}));
    }
  }
}

}  // namespace execgate
