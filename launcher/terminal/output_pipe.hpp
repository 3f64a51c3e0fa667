#pragma once

#include <optional>

#include "launcher/base/event_loop.hpp"

namespace execgate {

// Stands between the sandbox and a standard stream that is no terminal, so that execgate can pause the
// output, or put lines of its own between the sandbox's.
class OutputPipe {
 public:
  enum class Unit { bytes, lines };
  static Result<std::unique_ptr<OutputPipe>> create(EventLoop& loop, int destination, Unit unit);
  OutputPipe(EventLoop& loop, Unit unit) : loop_(loop), unit_(unit) {}
  // Passes on all that is left, however slow the reader, unless execgate is told to end.
  ~OutputPipe();

  int write_end() const { return write_end_.get(); }
  // Once the sandbox has its copy of the write end.
  void start();
  // For Unit::lines. Fails where the reader takes nothing for `timeout_ms`.
  Result<> insert_line(std::string_view line, int timeout_ms);
  void set_paused(bool paused);
  void note_ending_signal();

 private:
  size_t capacity() const;
  size_t read_output();
  Result<> flush(int timeout_ms);
  void pump();

  EventLoop& loop_;
  Unit unit_;
  Fd destination_;
  Fd read_end_;
  Fd write_end_;
  std::string unsent_;
  std::string unfinished_line_;
  bool paused_ = false;
  std::optional<EventLoop::Clock::time_point> told_to_end_;
  Subscription readable_;
  Subscription writable_;
};

}  // namespace execgate
