#include "launcher/terminal/pty_relay.hpp"

#include <poll.h>
#include <sys/epoll.h>

#include <boost/algorithm/string/replace.hpp>
#include <csignal>

#include "launcher/base/io.hpp"
#include "launcher/terminal/pty.hpp"

namespace execgate {
namespace {

// Past this, a program that writes during a question waits for the answer.
constexpr size_t max_held_output = size_t{4} << 20;
constexpr size_t relay_block = 32768;
constexpr size_t max_bytes_in_a_pty = 131072;
constexpr std::chrono::seconds time_to_read_a_banner{4};
constexpr int report_pipe_size = 1 << 20;
constexpr std::chrono::seconds time_to_notice_a_resize{1};
constexpr std::chrono::seconds max_wait_for_repaint{10};

}  // namespace

Result<std::unique_ptr<PtyRelay>> PtyRelay::create(EventLoop& loop, const View& view,
                                                   RealTerminal& terminal) {
  auto [master, slave] = TRY(Pty::open(view));
  Fd for_input = TRY(owned(::fcntl(master.get(), F_DUPFD_CLOEXEC, 3), "dup"));
  auto relay =
      std::make_unique<PtyRelay>(loop, terminal, std::move(master), std::move(for_input), std::move(slave));
  relay->copy_size();
  return relay;
}

PtyRelay::PtyRelay(EventLoop& loop, RealTerminal& terminal, Fd master, Fd for_input, Fd slave)
    : loop_(loop),
      terminal_(terminal),
      master_(std::move(master)),
      slave_(std::move(slave)),
      input_(loop, std::move(for_input)) {}

PtyRelay::~PtyRelay() {
  if (own_stderr_) ::dup2(own_stderr_.get(), STDERR_FILENO);
}

Result<> PtyRelay::start() {
  if (terminal_.is_same_as(STDERR_FILENO)) TRY(divert_reports());
  terminal_.output().on_empty = [this] { update_watches(); };
  update_watches();
  return {};
}

// Written directly, reports would block, lose their line ends on a raw terminal, and land on the prompt.
Result<> PtyRelay::divert_reports() {
  std::array<int, 2> ends{};
  TRY(checked(::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK), "pipe"));
  reports_.reset(ends[0]);
  const Fd write_end(ends[1]);
  ::fcntl(ends[1], F_SETPIPE_SZ, report_pipe_size);
  own_stderr_ = TRY(owned(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3), "dup"));
  return checked(::dup2(write_end.get(), STDERR_FILENO), "dup2");
}

void PtyRelay::update_watches() {
  const bool has_room = terminal_.output().waiting() < relay_block;
  if (!master_ || !(held_ ? held_->size() < max_held_output : has_room)) {
    output_readable_ = {};
  } else if (!output_readable_) {
    output_readable_ = loop_.watch_directly(master_.get(), [this](uint32_t) {
      read_output();
      update_watches();
    });
  }
  if (!reports_ || held_ || !has_room) {
    reports_readable_ = {};
  } else if (!reports_readable_) {
    auto watching = loop_.watch(reports_.get(), EPOLLIN, [this](uint32_t) {
      read_reports();
      update_watches();
    });
    if (watching) reports_readable_ = std::move(*watching);
  }
}

size_t PtyRelay::read_output() {
  std::array<char, relay_block> block;
  // One read at a time: a larger write would overfill the real terminal, and wait for it to drain.
  const auto size =
      static_cast<size_t>(std::max<ssize_t>(::read(master_.get(), block.data(), block.size()), 0));
  if (size > 0 && std::exchange(silent_since_resize_, false)) {
    repainting_ = loop_.after(time_to_notice_a_resize, [this] { copy_size(); });
  }
  const std::string_view output = clipboard_.filter({block.data(), size});
  if (held_) {
    held_->append(output);
  } else {
    show(output);
  }
  return size;
}

// It does not wait for the end, since a writer may still be at work.
void PtyRelay::read_what_is_there() {
  for (size_t total = 0, count = 1; count > 0 && total < max_bytes_in_a_pty; total += count)
    count = read_output();
}

size_t PtyRelay::read_reports() {
  std::array<char, relay_block> block;
  const ssize_t count = ::read(reports_.get(), block.data(), block.size());
  if (count <= 0) return 0;
  read_what_is_there();
  const std::string_view lines(block.data(), static_cast<size_t>(count));
  kept_reports_ += lines;
  if (modes_.on_alternate_screen() && kept_reports_.size() < max_held_output) {
    show_banner(lines);
  } else {
    print_reports();
  }
  return lines.size();
}

void PtyRelay::print_reports() {
  if (kept_reports_.empty()) return;
  if (std::exchange(mid_line_, false)) kept_reports_.insert(0, "\n");
  send(modes_.interject(boost::replace_all_copy(std::exchange(kept_reports_, {}), "\n", "\r\n")));
}

// A printed line would scroll a full-screen program's picture out of place, and be lost with it.
void PtyRelay::show_banner(std::string_view lines) {
  const auto each = split(lines, '\n');
  if (each.empty()) return;
  send(modes_.interject(banner(printable(each.back()), terminal_.size())));
  banner_ = loop_.after(time_to_read_a_banner, [this] {
    if (!held_ && modes_.on_alternate_screen()) force_repaint();
  });
}

bool PtyRelay::is_full_screen_on(const struct stat& file) const {
  if (!reports_ || !modes_.on_alternate_screen()) return false;
  const auto own = status_of(slave());
  return own && FileId::of(*own) == FileId::of(file);
}

void PtyRelay::show(std::string_view output) {
  if (output.empty()) return;
  send(output);
  modes_.observe(output);
  mid_line_ = output.back() != '\n';
  if (!modes_.on_alternate_screen()) print_reports();
}

void PtyRelay::send(std::string_view bytes) {
  if (!terminal_.adds_carriage_returns()) return terminal_.output().send(bytes);
  terminal_.output().send(boost::replace_all_copy(std::string(bytes), "\r\n", "\n"));
}

void PtyRelay::hold() {
  if (held_) return;
  read_what_is_there();
  terminal_.output().send(modes_.leave());
  held_.emplace();
  update_watches();
}

void PtyRelay::resume() {
  if (!held_) return;
  terminal_.output().send(modes_.reenter());
  show(*std::exchange(held_, std::nullopt));
  if (modes_.on_alternate_screen()) force_repaint();
  update_watches();
}

// Most programs redraw only for a size that really changed, so it stays changed until a while after the
// program has written again.
void PtyRelay::force_repaint() {
  winsize narrower = terminal_.window();
  narrower.ws_col = static_cast<unsigned short>(terminal_.size().columns - 1);
  ::ioctl(master_.get(), TIOCSWINSZ, &narrower);
  silent_since_resize_ = true;
  repainting_ = loop_.after(max_wait_for_repaint, [this] { copy_size(); });
}

bool PtyRelay::copy_size() {
  silent_since_resize_ = false;
  repainting_ = {};
  const winsize real = terminal_.window();
  winsize own{};
  ::ioctl(master_.get(), TIOCGWINSZ, &own);
  return std::memcmp(&own, &real, sizeof own) != 0 && ::ioctl(master_.get(), TIOCSWINSZ, &real) == 0;
}

void PtyRelay::send_echoed_lines(std::string_view lines) {
  termios modes{};
  if (lines.empty() || ::tcgetattr(slave(), &modes) != 0) return;
  termios silent = modes;
  silent.c_lflag &= ~static_cast<tcflag_t>(ECHO);
  ::tcsetattr(slave(), TCSANOW, &silent);
  input_.send(lines);
  pollfd taken{slave(), POLLIN, 0};
  ::poll(&taken, 1, 0);  // makes the kernel process the lines now
  ::tcsetattr(slave(), TCSANOW, &modes);
}

void PtyRelay::interrupt() {
  termios modes{};
  if (::tcgetattr(slave(), &modes) == 0 && (modes.c_lflag & ISIG) != 0) {
    ::ioctl(master_.get(), TIOCSIG, SIGINT);
  } else {
    input_.send("\x03");
  }
}

void PtyRelay::hang_up() {
  output_readable_ = {};
  input_.close();
  master_.reset();
}

void PtyRelay::finish(const std::function<bool()>& give_up) {
  resume();
  read_what_is_there();
  show(clipboard_.kept_back());
  while (read_reports() > 0) continue;
  terminal_.output().send(std::exchange(modes_, {}).leave());
  print_reports();
  terminal_.output().drain(give_up);
}

}  // namespace execgate
