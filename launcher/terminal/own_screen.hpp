#pragma once

#include "launcher/terminal/real_terminal.hpp"

namespace execgate {

// A screen of execgate's own on the real terminal. It notices when another process writes over it, as the
// tee of `execgate run ... | tee log` does.
class OwnScreen {
 public:
  explicit OwnScreen(RealTerminal& terminal) : terminal_(terminal) {}

  // False where the terminal is another user's, whose writes the kernel does not report.
  bool can_notice_others();

  // The terminal must be claimed, and in a shell's modes.
  void open();
  void close();
  bool is_open() const { return open_; }
  void paint(const Words& lines);
  void ring_bell() { send("\a"); }

  // Whether another process has written since open(), or is writing now. Only reopening undoes all that it
  // may have done.
  bool is_overwritten();

 private:
  void send(std::string_view bytes);
  bool take_write_events();

  RealTerminal& terminal_;
  Fd write_events_;
  bool reports_own_writes_ = false;
  bool open_ = false;
  bool overwritten_ = false;
};

}  // namespace execgate
