#pragma once

#include <sys/stat.h>

#include "launcher/kernel/view.hpp"
#include "launcher/terminal/real_terminal.hpp"
#include "launcher/terminal/screen_modes.hpp"

namespace execgate {

// The sandbox's pseudo-terminal, and the bytes between it and the real one.
class PtyRelay {
 public:
  static Result<std::unique_ptr<PtyRelay>> create(EventLoop& loop, const View& view, RealTerminal& terminal);
  PtyRelay(EventLoop& loop, RealTerminal& terminal, Fd master, Fd for_input, Fd slave);
  ~PtyRelay();

  int slave() const { return slave_.get(); }
  // From here on execgate's own stderr, if it is the terminal, goes through the relay too.
  Result<> start();
  // Passes on all that is left, and undoes the modes that the sandbox left set.
  void finish(const std::function<bool()>& give_up);
  void hang_up();

  BufferedWriter& input() { return input_; }
  void send_echoed_lines(std::string_view lines);
  // As if Ctrl-C had been typed.
  void interrupt();
  // False where the size was right already, so that the kernel has signalled nobody.
  bool copy_size();

  bool is_full_screen_on(const struct stat& file) const;

  // Takes the screen from the sandbox, whose output is kept meanwhile, and gives it back.
  void hold();
  void resume();

 private:
  Result<> divert_reports();
  size_t read_output();
  void read_what_is_there();
  size_t read_reports();
  void print_reports();
  void show_banner(std::string_view lines);
  void show(std::string_view output);
  void send(std::string_view bytes);
  void update_watches();
  void force_repaint();

  EventLoop& loop_;
  RealTerminal& terminal_;
  Fd master_;
  Fd slave_;
  Fd reports_;
  Fd own_stderr_;
  BufferedWriter input_;
  ClipboardQueryFilter clipboard_;
  ScreenModes modes_;
  std::optional<std::string> held_;
  std::string kept_reports_;  // until the sandbox leaves the alternate screen
  bool mid_line_ = false;
  bool silent_since_resize_ = false;
  Subscription output_readable_;
  Subscription reports_readable_;
  Subscription repainting_;
  Subscription banner_;
};

}  // namespace execgate
