#pragma once

#include <array>

#include "launcher/terminal/output_pipe.hpp"

namespace execgate {

// Which of the sandbox's stdout and stderr go through an OutputPipe. Two that are one file share a pipe, and
// so keep their order.
class OutputPipes {
 public:
  struct Options {
    bool audit_on_stderr = false;
    bool pause_pipelines = false;  // a pipe or socket may lead to the terminal that questions are asked on
  };
  static Result<OutputPipes> create(EventLoop& loop, Options options);

  // Async-signal-safe.
  bool redirect_in_child() const noexcept;
  void start();
  void set_paused(bool paused);
  void note_ending_signal();
  // Between the sandbox's lines.
  Result<> write_to_stderr(std::string_view line, int timeout_ms);

 private:
  std::array<std::shared_ptr<OutputPipe>, 3> pipes_;  // by descriptor
};

bool is_pipe_or_socket(int fd);

}  // namespace execgate
