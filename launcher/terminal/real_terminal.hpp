#pragma once

#include <sys/ioctl.h>
#include <termios.h>

#include <optional>

#include "launcher/terminal/buffered_writer.hpp"
#include "launcher/terminal/clipboard_filter.hpp"
#include "launcher/terminal/layout.hpp"

namespace execgate {

// The terminal that the person sits at. SIGTTIN and SIGTTOU must be blocked.
class RealTerminal {
 public:
  // The controlling terminal, or else one among the standard descriptors. Null where there is none.
  // The error has the code EBUSY where there is only one that another execgate has claimed.
  static Result<std::unique_ptr<RealTerminal>> find(EventLoop& loop);
  RealTerminal(EventLoop& loop, Fd fd, Fd for_output, std::optional<int> shared_flags);
  ~RealTerminal();

  // Whether TERM leaves room for escape sequences.
  static bool can_draw();
  // Otherwise some program has set the modes for itself: a pager, a line editor, a password prompt.
  static bool edits_lines(const termios& modes);

  int fd() const { return fd_.get(); }
  bool is_same_as(int fd) const;
  // Its own file, by which other processes write to it. Empty where that cannot be found.
  std::string device_path() const;
  termios modes() const;
  winsize window() const;
  ScreenSize size() const;
  bool adds_carriage_returns() const;
  bool is_hung_up() const { return ::isatty(fd()) == 0; }
  bool in_foreground() const;
  // In the foreground, and not claimed by another execgate.
  bool is_available() const;
  // Another command of the job, such as a pager, waits for keys, and would get them all.
  bool has_other_reader() const;
  bool has_other_writer() const;

  // Makes it raw, and keeps anyone from opening it anew: a sandbox could otherwise do so by its path.
  // `shared_output` leaves newlines working for the other commands of a pipeline.
  // Lines that were typed before go to `on_typed_lines`.
  bool claim(bool shared_output);
  void release();
  bool claimed() const { return saved_.has_value(); }
  // Undoes the claim of a process that died. Async-signal-safe.
  static void recover(int fd, const termios& modes) noexcept;

  bool has_input() const;
  // Whole lines that were typed, and echoed, while it was not claimed.
  std::string take_typed_lines();
  std::function<void(std::string_view)> on_typed_lines = [](std::string_view) {};
  // Hands input to `on_input` for as long as `wanted` and it is claimed.
  void listen(bool wanted);
  std::function<void(std::string_view)> on_input;
  // The claim has ended by itself: another job has the foreground, or the terminal is gone.
  std::function<void()> on_lost;

  BufferedWriter& output() { return output_; }

 private:
  std::string read_lines();
  void read_input(uint32_t events);

  EventLoop& loop_;
  Fd fd_;
  BufferedWriter output_;
  bool was_controlling_ = ::tcgetpgrp(fd()) >= 0;
  std::optional<int> shared_flags_;  // to put back, where the open file is the shell's too
  std::optional<termios> saved_;
  bool raw_output_ = false;
  ClipboardReplyFilter clipboard_;
  Subscription readable_;
};

}  // namespace execgate
