#pragma once

#include "launcher/base/event_loop.hpp"

namespace execgate {

// Writes to a non-blocking descriptor, and keeps what it will not take yet. What cannot ever be written,
// as after a hang-up, is dropped.
class BufferedWriter {
 public:
  BufferedWriter(EventLoop& loop, Fd fd) : loop_(loop), fd_(std::move(fd)) {}

  void send(std::string_view bytes);
  size_t waiting() const { return queued_.size() - sent_; }
  // Blocks until all is written, or until `give_up` says so after a second without progress.
  void drain(const std::function<bool()>& give_up);
  void close();

  // Runs when what had to wait has been written.
  std::function<void()> on_empty = [] {};

 private:
  size_t write_some(std::string_view bytes);
  void flush();

  EventLoop& loop_;
  Fd fd_;
  std::string queued_;
  size_t sent_ = 0;
  Subscription writable_;
};

}  // namespace execgate
