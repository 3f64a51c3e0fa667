#pragma once

#include <deque>

#include "launcher/base/event_loop.hpp"
#include "launcher/relay/protocol/messages.hpp"

namespace execgate {

// Does nothing for 0, or for a child that has been waited for.
void end_child(pid_t child);

// The relay as a child process, and the socket to it. It starts with the first order, and only once.
class RelayProcess {
 public:
  struct Handlers {
    std::function<void(const relay::Report&)> on_report;
    std::function<void()> on_end;
  };
  RelayProcess(EventLoop& loop, Handlers handlers) : loop_(loop), handlers_(std::move(handlers)) {}
  ~RelayProcess() { stop(); }

  // Never waits. An order that is accepted is carried out, or else the relay ends.
  Result<> send(const relay::Order& order, Fd first = {}, Fd second = {});
  uint64_t new_job() { return ++last_job_; }
  // Serves the socket for up to that long, while the event loop is not running.
  void serve_once(std::chrono::milliseconds patience);
  // Kills it and waits, which takes a millisecond where it is still ending.
  void stop();

  bool is_running() const { return static_cast<bool>(socket_); }
  // 0 before its start and after stop().
  pid_t process() const { return process_; }

 private:
  struct Queued {
    std::string bytes;
    Fd first, second;
  };
  Result<> start();
  void disconnect();
  void flush();
  void receive();

  EventLoop& loop_;
  Handlers handlers_;
  pid_t process_ = 0;
  bool has_ended_ = false;
  uint64_t last_job_ = 0;
  Fd socket_;
  std::deque<Queued> queue_;
  Subscription reading_, writing_;
};

}  // namespace execgate
