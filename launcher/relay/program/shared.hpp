#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <deque>
#include <set>
#include <utility>

#include "launcher/relay/program/authority.hpp"
#include "launcher/relay/program/keeper_link.hpp"
#include "launcher/relay/program/pipe_pool.hpp"
#include "launcher/relay/program/supervisor.hpp"

namespace execgate::relay {

namespace asio = boost::asio;
using Descriptor = asio::posix::basic_stream_descriptor<asio::io_context::executor_type>;

// What the relay's connections share. The relay has one thread.
struct Shared {
  Supervisor supervisor;
  std::deque<Credential> credentials;
  KeeperLink keeper{*this};
  ProxyLogins proxy_logins;
  std::unique_ptr<Authority> authority;  // null until it is ordered

  // Where ending TLS for a report has failed once.
  std::set<std::string> left_alone;

  PipePool pipes;
  std::vector<char> buffer = std::vector<char>(128 << 10);
  size_t connections = 0;
  size_t still_sending = 0;    // connections whose client may have sent what has not gone out
  bool made_progress = false;  // outward
  bool finishing = false;

  // Last, so that the connections in it go first.
  std::optional<asio::io_context> context{1};

  // Throws where the descriptor cannot be watched.
  Descriptor watch(Fd fd) {
    Descriptor descriptor(*context, fd.get());
    fd.release();
    return descriptor;
  }
  void set_secret(const std::string& name, Credential::Source source, const std::string& value) {
    for (Credential& credential : credentials) {
      const bool is_login = credential.source == Credential::Source::login;
      if (credential.name != name || is_login != (source == Credential::Source::login)) continue;
      credential.secret = value;
      credential.source = source;
    }
  }
  void stop_if_finished() {
    if (finishing && still_sending == 0) context->stop();
  }
};

// While it is set, the run's end waits for its connection.
class Sending {
 public:
  explicit Sending(Shared& shared) : shared_(shared) { set(true); }
  Sending(const Sending&) = delete;
  Sending& operator=(const Sending&) = delete;
  ~Sending() { set(false); }

  void set(bool is_sending) {
    if (std::exchange(is_set_, is_sending) == is_sending) return;
    shared_.still_sending = is_sending ? shared_.still_sending + 1 : shared_.still_sending - 1;
    shared_.stop_if_finished();
  }

 private:
  Shared& shared_;
  bool is_set_ = false;
};

}  // namespace execgate::relay
