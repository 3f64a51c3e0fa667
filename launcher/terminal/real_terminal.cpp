#include "launcher/terminal/real_terminal.hpp"

#include <poll.h>
#include <sys/sysmacros.h>

#include "launcher/base/io.hpp"
#include "launcher/terminal/pty.hpp"

namespace execgate {
namespace {

constexpr int terminal_open_flags = O_RDWR | O_NOCTTY | O_NONBLOCK;

// The device behind a terminal's descriptor, even one of /dev/tty.
std::optional<unsigned> terminal_device(int fd) {
  unsigned device = 0;
  if (::isatty(fd) == 0) return std::nullopt;
  return ::ioctl(fd, TIOCGDEV, &device) == 0 ? device : 0;
}

// A claim that a killed run left behind does not count: the shell has set its own modes since.
bool is_claimed_by_a_run(int fd) {
  int exclusive = 0;
  termios modes{};
  return ::ioctl(fd, TIOCGEXCL, &exclusive) == 0 && exclusive != 0 && ::tcgetattr(fd, &modes) == 0 &&
         (modes.c_lflag & ISIG) == 0;
}

// Readers take turns, as do writers, and one that may not block is turned away even if it asks for nothing.
// gVisor always turns it away, which a terminal that nobody uses shows.
bool is_busy(int fd, ssize_t (*try_nothing)(int, char*)) {
  const auto turns_away = [&](int terminal) {
    char none = 0;
    return try_nothing(terminal, &none) < 0 && errno == EAGAIN;
  };
  if (!turns_away(fd)) return false;
  const auto unused = Pty::open(View::own());
  return !unused || ::fcntl(unused->slave.get(), F_SETFL, O_NONBLOCK) != 0 ||
         !turns_away(unused->slave.get());
}

}  // namespace

Result<std::unique_ptr<RealTerminal>> RealTerminal::find(EventLoop& loop) {
  Fd terminal(::open("/dev/tty", terminal_open_flags | O_CLOEXEC));
  const bool is_claimed = !terminal && errno == EBUSY;
  std::optional<int> shared_flags;
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && !terminal; ++fd) {
    if (::isatty(fd) == 0) continue;
    terminal.reset(::open(fd_link(fd).c_str(), terminal_open_flags | O_CLOEXEC));
    if (terminal) break;
    // It is another user's, as after su, or another run has claimed it.
    terminal = TRY(owned(::fcntl(fd, F_DUPFD_CLOEXEC, 3), "cannot use the terminal"));
    const int flags = ::fcntl(fd, F_GETFL);
    if ((flags & O_NONBLOCK) == 0) shared_flags = flags;  // or else they may be another run's to put back
    TRY(checked(::fcntl(fd, F_SETFL, flags | O_NONBLOCK), "cannot use the terminal"));
  }
  if (!terminal && is_claimed) return system_failure("/dev/tty", EBUSY);
  if (!terminal) return nullptr;
  Fd for_output = TRY(owned(::fcntl(terminal.get(), F_DUPFD_CLOEXEC, 3), "cannot use the terminal"));
  return std::make_unique<RealTerminal>(loop, std::move(terminal), std::move(for_output), shared_flags);
}

RealTerminal::RealTerminal(EventLoop& loop, Fd fd, Fd for_output, std::optional<int> shared_flags)
    : loop_(loop), fd_(std::move(fd)), output_(loop, std::move(for_output)), shared_flags_(shared_flags) {}

RealTerminal::~RealTerminal() {
  release();
  if (shared_flags_) ::fcntl(fd(), F_SETFL, *shared_flags_);
}

bool RealTerminal::can_draw() {
  const char* type = std::getenv("TERM");
  return type == nullptr || std::string_view(type) != "dumb";
}

bool RealTerminal::edits_lines(const termios& modes) {
  return (modes.c_lflag & (ICANON | ECHO)) == (ICANON | ECHO);
}

bool RealTerminal::is_same_as(int other) const {
  const auto device = terminal_device(other);
  return device && device == terminal_device(fd());
}

std::string RealTerminal::device_path() const {
  const dev_t device = terminal_device(fd()).value_or(0);
  const std::string name =
      read_link(fmt::format("/sys/dev/char/{}:{}", major(device), minor(device))).value_or("");
  for (const std::string& path :
       {fd_link(STDIN_FILENO), fd_link(STDOUT_FILENO), fd_link(STDERR_FILENO),
        fmt::format("/dev/pts/{}", minor(device)), fmt::format("/dev/{}", base_name(name))}) {
    struct stat status{};
    if (::stat(path.c_str(), &status) == 0 && S_ISCHR(status.st_mode) && status.st_rdev == device)
      return path;
  }
  return "";
}

termios RealTerminal::modes() const {
  termios modes{};
  ::tcgetattr(fd(), &modes);
  return modes;
}

winsize RealTerminal::window() const {
  winsize window{};
  ::ioctl(fd(), TIOCGWINSZ, &window);
  return window;
}

ScreenSize RealTerminal::size() const {
  const winsize now = window();
  return now.ws_row == 0 || now.ws_col == 0 ? ScreenSize{} : ScreenSize{now.ws_row, now.ws_col};
}

bool RealTerminal::adds_carriage_returns() const {
  return !(claimed() && raw_output_) && (modes().c_oflag & (OPOST | ONLCR)) == (OPOST | ONLCR);
}

bool RealTerminal::in_foreground() const {
  const pid_t group = ::tcgetpgrp(fd());
  // Job control applies only to a controlling terminal, and one that has ceased to be that is lost.
  return group < 0 ? errno == ENOTTY && !was_controlling_ : group == ::getpgrp();
}

bool RealTerminal::is_available() const {
  return in_foreground() && (claimed() || !is_claimed_by_a_run(fd()));
}

bool RealTerminal::has_other_reader() const {
  return is_busy(fd(), [](int terminal, char* none) { return ::read(terminal, none, 0); });
}

bool RealTerminal::has_other_writer() const {
  return is_busy(fd(), [](int terminal, char* none) { return ::write(terminal, none, 0); });
}

bool RealTerminal::claim(bool shared_output) {
  // In this order, and with the lock before any change, the modes of another run's claim are never saved.
  const termios now = modes();
  if (!is_available()) return false;
  ::ioctl(fd(), TIOCEXCL);
  // A pager that has left during the claim has put back the right modes, and the saved ones were its own.
  const termios before = edits_lines(now) ? now : saved_.value_or(now);
  termios raw = before;
  if (!claimed() && edits_lines(before)) {
    // An end of file that is still queued would turn into a NUL byte. From here on, one stays a character.
    raw.c_cc[VEOF] = _POSIX_VDISABLE;
    raw.c_lflag &= ~static_cast<tcflag_t>(ECHO | ISIG);
    ::tcsetattr(fd(), TCSANOW, &raw);
    on_typed_lines(read_lines());
  }
  ::cfmakeraw(&raw);
  raw.c_cflag = before.c_cflag;
  if (shared_output) raw.c_oflag = before.c_oflag;
  ::tcsetattr(fd(), TCSANOW, &raw);
  saved_ = before;
  raw_output_ = !shared_output;
  return true;
}

void RealTerminal::release() {
  readable_ = {};
  if (!saved_) return;
  if (in_foreground() && !edits_lines(modes())) ::tcsetattr(fd(), TCSANOW, &*saved_);
  ::ioctl(fd(), TIOCNXCL);
  saved_.reset();
}

void RealTerminal::recover(int fd, const termios& modes) noexcept {
  if (is_claimed_by_a_run(fd)) ::tcsetattr(fd, TCSANOW, &modes);
  ::ioctl(fd, TIOCNXCL);
}

bool RealTerminal::has_input() const {
  pollfd wanted{fd(), POLLIN, 0};
  return ::poll(&wanted, 1, 0) == 1 && wanted.revents == POLLIN;
}

std::string RealTerminal::take_typed_lines() {
  return edits_lines(modes()) && in_foreground() ? read_lines() : "";
}

std::string RealTerminal::read_lines() {
  std::string lines;
  std::array<char, 4096> line;
  while (lines.size() < line.size() && has_input()) {
    const ssize_t count = ::read(fd(), line.data(), line.size());
    if (count < 0) break;
    lines.append(line.data(), static_cast<size_t>(count));
    if (count == 0 || lines.back() != '\n') lines += CEOF;
  }
  return clipboard_.filter(lines);
}

void RealTerminal::listen(bool wanted) {
  if (!wanted || !claimed()) {
    readable_ = {};
  } else if (!readable_) {
    readable_ = loop_.watch_directly(fd(), [this](uint32_t events) { read_input(events); });
  }
}

void RealTerminal::read_input(uint32_t events) {
  std::array<char, 4096> input;
  const ssize_t count = ::read(fd(), input.data(), input.size());
  if (count > 0) return on_input(clipboard_.filter({input.data(), static_cast<size_t>(count)}));
  if ((events & POLLHUP) == 0 && (count == 0 || errno == EAGAIN)) return;
  release();
  on_lost();
}

}  // namespace execgate
