#include "launcher/terminal/output_pipe.hpp"

#include <sys/epoll.h>

#include <climits>

#include "launcher/base/ending_signals.hpp"
#include "launcher/base/io.hpp"
#include "launcher/terminal/job_control.hpp"

namespace execgate {
namespace {

constexpr size_t pipe_block = 65536;
constexpr size_t max_kept_output = size_t{4} << 20;
// A command that lives longer than this after a signal did not end because of it.
constexpr std::chrono::seconds time_to_end{10};

}  // namespace

Result<std::unique_ptr<OutputPipe>> OutputPipe::create(EventLoop& loop, int destination, Unit unit) {
  auto pipe = std::make_unique<OutputPipe>(loop, unit);
  pipe->destination_ = TRY(owned(::fcntl(destination, F_DUPFD_CLOEXEC, 3), "dup"));
  std::array<int, 2> ends{};
  TRY(checked(::pipe2(ends.data(), O_CLOEXEC), "pipe"));
  pipe->read_end_.reset(ends[0]);
  pipe->write_end_.reset(ends[1]);
  TRY(checked(::fcntl(ends[0], F_SETFL, O_NONBLOCK), "fcntl"));
  return pipe;
}

OutputPipe::~OutputPipe() {
  for (size_t total = 0, count = 1; count > 0 && total < max_kept_output; total += count)
    count = read_output();
  unsent_ += unfinished_line_;
  if (flush(0)) return;
  // Ctrl-Z in a pager that has not read everything must stop the whole job.
  const sigset_t stops = signal_set({SIGTSTP});
  ::pthread_sigmask(SIG_UNBLOCK, &stops, nullptr);
  const bool was_told = told_to_end_ && EventLoop::Clock::now() - *told_to_end_ < time_to_end;
  while (!flush(1000) && !unsent_.empty() && !was_told && !is_ending_signal_pending()) continue;
}

void OutputPipe::start() {
  write_end_.reset();
  pump();
}

void OutputPipe::set_paused(bool paused) {
  if (std::exchange(paused_, paused) != paused) pump();
}

void OutputPipe::note_ending_signal() {
  told_to_end_ = EventLoop::Clock::now();
  pump();
}

// A process that is stuck in a write may have signals blocked, as a shell has while it starts a command.
size_t OutputPipe::capacity() const {
  return paused_ || told_to_end_ ? max_kept_output : pipe_block;
}

size_t OutputPipe::read_output() {
  std::array<char, pipe_block> block;
  const ssize_t count = read_end_ ? ::read(read_end_.get(), block.data(), block.size()) : -1;
  if (count == 0) {
    readable_ = {};
    read_end_.reset();
  }
  if (count <= 0) return 0;
  std::string_view bytes(block.data(), static_cast<size_t>(count));
  const size_t whole = unit_ == Unit::bytes ? bytes.size() : bytes.rfind('\n') + 1;
  if (whole > 0) unsent_.append(std::exchange(unfinished_line_, {})).append(bytes.substr(0, whole));
  unfinished_line_ += bytes.substr(whole);
  if (unfinished_line_.size() > max_kept_output) unsent_.append(std::exchange(unfinished_line_, {})) += '\n';
  return bytes.size();
}

Result<> OutputPipe::flush(int timeout_ms) {
  Result<> written;
  size_t sent = 0;
  while (sent < unsent_.size()) {
    written = write_within(destination_.get(), std::string_view(unsent_).substr(sent, PIPE_BUF), timeout_ms);
    if (!written) break;
    sent += PIPE_BUF;
  }
  // Where the reader is gone, the sandbox learns of it as it would have.
  if (!written && written.error().code != 0) {
    readable_ = {};
    read_end_.reset();
    sent = unsent_.size();
  }
  unsent_.erase(0, sent);
  return written;
}

void OutputPipe::pump() {
  if (!paused_) std::ignore = flush(0);
  if (paused_ || unsent_.empty()) {
    writable_ = {};
  } else if (!writable_) {
    writable_ =
        loop_.watch(destination_.get(), EPOLLOUT, [this](uint32_t) { pump(); }).value_or(Subscription());
  }
  if (!read_end_ || unsent_.size() >= capacity()) {
    readable_ = {};
  } else if (!readable_) {
    readable_ = loop_.watch_directly(read_end_.get(), [this](uint32_t) {
      read_output();
      pump();
    });
  }
}

Result<> OutputPipe::insert_line(std::string_view line, int timeout_ms) {
  if (unsent_.size() < capacity()) read_output();
  if (paused_ && unsent_.size() < capacity()) {
    unsent_ += line;
    return {};
  }
  Result<> written = flush(timeout_ms);
  if (written) {
    written = write_within(destination_.get(), line, timeout_ms);
    if (!written && line.size() > PIPE_BUF) unsent_ = "\n";  // after the part that was written
  }
  pump();
  return written;
}

}  // namespace execgate
