#include "launcher/terminal/buffered_writer.hpp"

#include <poll.h>
#include <sys/epoll.h>

namespace execgate {

size_t BufferedWriter::write_some(std::string_view bytes) {
  const ssize_t count = ::write(fd_.get(), bytes.data(), bytes.size());
  if (count >= 0) return static_cast<size_t>(count);
  return errno == EAGAIN || errno == EINTR ? 0 : bytes.size();
}

void BufferedWriter::send(std::string_view bytes) {
  if (waiting() == 0 && !bytes.empty()) bytes.remove_prefix(write_some(bytes));
  if (bytes.empty()) return;
  queued_.append(bytes);
  if (writable_) return;
  auto watching = loop_.watch(fd_.get(), EPOLLOUT, [this](uint32_t) {
    flush();
    if (waiting() == 0) on_empty();
  });
  if (watching) writable_ = std::move(*watching);
}

void BufferedWriter::flush() {
  sent_ += write_some(std::string_view(queued_).substr(sent_));
  if (sent_ >= waiting()) queued_.erase(0, std::exchange(sent_, 0));
  if (waiting() == 0) writable_ = {};
}

void BufferedWriter::drain(const std::function<bool()>& give_up) {
  while (waiting() > 0) {
    pollfd wanted{fd_.get(), POLLOUT, 0};
    if (::poll(&wanted, 1, 1000) == 0 && give_up()) return;
    flush();
  }
}

void BufferedWriter::close() {
  writable_ = {};
  fd_.reset();
  queued_.clear();
  sent_ = 0;
}

}  // namespace execgate
