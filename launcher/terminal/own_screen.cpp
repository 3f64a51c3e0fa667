#include "launcher/terminal/own_screen.hpp"

#include <sys/inotify.h>

#include "launcher/base/io.hpp"

namespace execgate {
namespace {

// Whatever state a program left the terminal in: this ends any sequence, VT52 mode and printing, saves the
// cursor, and resets colours, character sets, margins and whatever holds drawing back. It selects UTF-8,
// outside which the bytes of a letter can be controls.
constexpr std::string_view reset_parser = "\x18\x1b\\\x1b<\x1b[4i";
constexpr std::string_view open_sequence =
    "\x1b%G\x1b[?1049h\x1b[0m\x1b(B\x0f\x1b[?6l\x1b[?69l\x1b[r\x1b[4l\x1b[?2026l\x1b[?25l\x1b[?2004h\x1b[2J";
constexpr std::string_view close_sequence = "\x1b[2J\x1b[H\x1b[?2004l\x1b[?25h\x1b[?1049l";

}  // namespace

// Events belong to a file, not to a device: execgate's own writes, through /dev/tty, raise none.
bool OwnScreen::can_notice_others() {
  if (write_events_) return true;
  const auto device = open_file(terminal_.device_path(), O_PATH);
  Fd events(device ? ::inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1);
  if (!events || ::inotify_add_watch(events.get(), fd_link(device->get()).c_str(), IN_MODIFY) < 0)
    return false;
  const auto watched = status_of(device->get()), own = status_of(terminal_.fd());
  reports_own_writes_ = watched && own && FileId::of(*watched) == FileId::of(*own);
  write_events_ = std::move(events);
  return true;
}

bool OwnScreen::take_write_events() {
  std::array<char, 4096> events;
  return write_events_ && ::read(write_events_.get(), events.data(), events.size()) > 0;
}

void OwnScreen::send(std::string_view bytes) {
  overwritten_ |= take_write_events();
  terminal_.output().send(bytes);
  if (reports_own_writes_) take_write_events();
}

void OwnScreen::open() {
  if (std::exchange(open_, true)) return;
  if (can_notice_others()) take_write_events();
  overwritten_ = false;
  send(std::string(reset_parser).append(open_sequence));
}

void OwnScreen::close() {
  if (std::exchange(open_, false)) send(std::string(reset_parser).append(close_sequence));
}

void OwnScreen::paint(const Words& lines) {
  send(painted(lines, terminal_.size()));
}

bool OwnScreen::is_overwritten() {
  if (!open_) return false;
  // A write raises its event only when it ends.
  const bool is_being_written = terminal_.has_other_writer();
  overwritten_ |= take_write_events() || is_being_written;
  return overwritten_;
}

}  // namespace execgate
