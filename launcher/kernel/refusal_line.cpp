#include "launcher/kernel/refusal_line.hpp"

#include <sys/mman.h>

#include <csignal>

#include "launcher/base/io.hpp"
#include "launcher/kernel/injection.hpp"

namespace execgate {
namespace {

// What the thread's memory must hold before the line, to discard the signal that a failed write raises.
struct SignalWait {
  uint64_t signals = signal_bit(SIGPIPE) | signal_bit(SIGXFSZ);
  timespec no_time{};
};

InjectionScript write_script(const Target& target, std::string line) {
  return [target, line = std::move(line)](std::span<const int64_t> results) -> std::optional<InjectedCall> {
    using Name = InjectedCall::Name;
    const SignalWait wait;
    const size_t size = sizeof wait + line.size();
    if (results.empty())
      return {{Name::mmap, {0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX, 0}}};
    if (results[0] <= 0) return std::nullopt;
    const auto page = static_cast<uint64_t>(results[0]);
    if (results.size() == 1) {
      const bool copied = target.write(page + sizeof wait, line.data(), line.size()).has_value();
      if (!copied) write_for(target, line);
      return {{Name::write, {STDERR_FILENO, page + sizeof wait, copied ? line.size() : 0}}};
    }
    const bool signalled = results[1] == -EPIPE || results[1] == -EFBIG;
    if (results.size() == 2 && signalled) {
      std::ignore = target.write(page, &wait, sizeof wait);
      return {{Name::rt_sigtimedwait, {page, 0, page + offsetof(SignalWait, no_time), sizeof wait.signals}}};
    }
    if (results.size() == (signalled ? 3 : 2)) return {{Name::munmap, {page, size}}};
    return std::nullopt;
  };
}

// Reopening must give no access that the descriptor lacks: it could be any file that the target can read.
Result<Fd> reopen_stderr(const Target& target) {
  const Fd file = TRY(target.open_descriptor(STDERR_FILENO));
  if (!S_ISFIFO(TRY(status_of(file.get())).st_mode) || !TRY(path_of(file.get())).starts_with("pipe:")) {
    return fail("not a pipe");
  }
  return open_file(fd_link(file.get()), O_WRONLY | O_NONBLOCK);
}

}  // namespace

void write_for(const Target& target, std::string_view line) {
  const auto theirs = reopen_stderr(target);
  std::ignore = write_within(theirs ? theirs->get() : STDERR_FILENO, line, 0);
}

void fail_with_line(Tracer& tracer, const CallPtr& call, int code, std::string line) {
  tracer.when_free(call->target(), [&tracer, call, code, line = std::move(line)] {
    const bool can_write = can_inject(call->site()) && call->target().pin_memory();
    if (!call->is_waiting()) return;
    const auto on_stop = [&tracer, code, site = call->site(),
                          script = write_script(call->target(), line)](const Tracer::Stop& stop) {
      ensure_result(stop.thread, site, -code);
      inject(tracer, stop, site, script);
    };
    if (can_write && call->trace(on_stop)) {
      Tracer::interrupt(call->target().thread());
    } else {
      write_for(call->target(), line);
    }
    call->fail(code);
  });
}

}  // namespace execgate
