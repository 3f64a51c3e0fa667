#include "launcher/terminal/output_pipes.hpp"

#include "launcher/base/io.hpp"

namespace execgate {

bool is_pipe_or_socket(int fd) {
  const auto status = status_of(fd);
  return status && (S_ISFIFO(status->st_mode) || S_ISSOCK(status->st_mode));
}

Result<OutputPipes> OutputPipes::create(EventLoop& loop, Options options) {
  OutputPipes made;
  auto& [in, out, error] = made.pipes_;
  if (options.audit_on_stderr && ::isatty(STDERR_FILENO) == 0) {
    error = TRY(OutputPipe::create(loop, STDERR_FILENO, OutputPipe::Unit::lines));
  } else if (options.pause_pipelines && is_pipe_or_socket(STDERR_FILENO)) {
    error = TRY(OutputPipe::create(loop, STDERR_FILENO, OutputPipe::Unit::bytes));
  }
  if (error && FileId::of(TRY(status_of(STDOUT_FILENO))) == FileId::of(TRY(status_of(STDERR_FILENO)))) {
    out = error;
  } else if (options.pause_pipelines && is_pipe_or_socket(STDOUT_FILENO)) {
    out = TRY(OutputPipe::create(loop, STDOUT_FILENO, OutputPipe::Unit::bytes));
  }
  return made;
}

bool OutputPipes::redirect_in_child() const noexcept {
  for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (pipes_[fd] && ::dup2(pipes_[fd]->write_end(), fd) < 0) return false;
  }
  return true;
}

void OutputPipes::start() {
  for (const auto& pipe : pipes_) {
    if (pipe) pipe->start();
  }
}

void OutputPipes::set_paused(bool paused) {
  for (const auto& pipe : pipes_) {
    if (pipe) pipe->set_paused(paused);
  }
}

void OutputPipes::note_ending_signal() {
  for (const auto& pipe : pipes_) {
    if (pipe) pipe->note_ending_signal();
  }
}

Result<> OutputPipes::write_to_stderr(std::string_view line, int timeout_ms) {
  const auto& pipe = pipes_[STDERR_FILENO];
  return pipe ? pipe->insert_line(line, timeout_ms) : write_within(STDERR_FILENO, line, timeout_ms);
}

}  // namespace execgate
