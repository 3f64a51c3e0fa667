#include <poll.h>

#include "launcher/gates/file/special_files.hpp"

namespace execgate {
namespace {

// The supervisor may not wait, so it opens with O_NONBLOCK and tries until the caller's open would have
// returned.
struct Opening {
  const Broker& broker;
  CallPtr call;
  HeldFile file;
  int flags;
  Fd opened{};
  std::chrono::microseconds pause{100};
  Subscription next_try{};
};

bool has_met_a_writer(int fifo) {
  pollfd state{fifo, POLLIN, 0};
  if (::poll(&state, 1, 0) > 0) return true;
  // On an empty FIFO, tee() gives EAGAIN while there is a writer, and 0 while there is none.
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return false;
  const Fd reading(ends[0]);
  const Fd writing(ends[1]);
  return ::tee(fifo, writing.get(), 1, SPLICE_F_NONBLOCK) != 0;
}

// False where the caller must go on waiting.
Result<bool> try_to_open(Opening& opening) {
  const int flags = opening.flags;
  const bool waits = (flags & O_NONBLOCK) == 0;
  const bool is_fifo = S_ISFIFO(opening.file.status.st_mode) && !opening.file.path.empty();
  if (!opening.opened) {
    // The kernel finds a free descriptor before it empties a file.
    if ((flags & O_TRUNC) != 0 && opening.file.status.st_size > 0 &&
        !opening.call->target().has_free_descriptors(1).value_or(true)) {
      return opening.call->fail(EMFILE), true;
    }
    const ActingAs acting = TRY(opening.call->target().act_as());
    opening.opened =
        opening.broker.reopen(opening.file, (flags & ~(O_CREAT | O_NOFOLLOW)) | O_NONBLOCK | O_NOCTTY);
    if (!opening.opened && waits && errno == (is_fifo ? ENXIO : EWOULDBLOCK)) return false;
    if (!opening.opened) return opening.call->fail(errno), true;
  }
  if (waits && is_fifo && (flags & O_ACCMODE) == O_RDONLY && !has_met_a_writer(opening.opened.get()))
    return false;
  if (waits) ::fcntl(opening.opened.get(), F_SETFL, flags & ~O_ASYNC);
  opening.call->succeed_with_fd(opening.opened.get(), (flags & O_CLOEXEC) != 0);
  return true;
}

void try_later(Opening& opening) {
  opening.pause = std::min<std::chrono::microseconds>(opening.pause * 2, std::chrono::milliseconds(20));
  opening.next_try = opening.broker.services().loop.after(opening.pause, [&opening] {
    const CallPtr call = opening.call;
    if (!call->is_waiting()) return call->fail(ESRCH);
    // An answer ends the parking, and with it the life of `opening`.
    Listener::handle(call, [&](const CallPtr&) -> Result<> {
      if (!TRY(try_to_open(opening))) try_later(opening);
      return {};
    });
  });
}

}  // namespace

Result<> hand_over(const Broker& broker, const CallPtr& call, HeldFile file, int flags) {
  if (!call->is_waiting()) return system_failure("the caller", ESRCH);
  Opening opening{broker, call, std::move(file), flags};
  if (TRY(try_to_open(opening))) return {};
  const auto parked = std::make_shared<Opening>(std::move(opening));
  try_later(*parked);
  call->park(Call::Interruption::any_signal, [parked] {});
  return {};
}

}  // namespace execgate
