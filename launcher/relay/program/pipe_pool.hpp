#pragma once

#include <fcntl.h>

#include <array>
#include <optional>
#include <vector>

#include "launcher/base/fd.hpp"

namespace execgate::relay {

// splice() needs a pipe between two sockets. A connection has one only while bytes are in it. There are few,
// since they count against a limit that the user's other programs share.
class PipePool {
 public:
  struct Pipe {
    Fd out, in;
  };
  static constexpr int capacity = 1 << 20;

  // Nothing where all are in use.
  std::optional<Pipe> take() {
    if (!spare_.empty()) {
      Pipe pipe = std::move(spare_.back());
      spare_.pop_back();
      return pipe;
    }
    std::array<int, 2> ends{};
    if (made_ == max_pipes || pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) != 0) return std::nullopt;
    ++made_;
    fcntl(ends[0], F_SETPIPE_SZ, capacity);
    return Pipe{Fd(ends[0]), Fd(ends[1])};
  }

  // The pipe must be empty.
  void give_back(Pipe pipe) { spare_.push_back(std::move(pipe)); }
  // For one that was closed with bytes in it.
  void note_closed() { --made_; }
  void close_spare() {
    made_ -= spare_.size();
    spare_.clear();
  }

 private:
  static constexpr size_t max_pipes = 4;
  std::vector<Pipe> spare_;
  size_t made_ = 0;
};

}  // namespace execgate::relay
