#include <sys/mman.h>

#include "engine/base/numbers.hpp"
#include "launcher/gates/file/special_files.hpp"
#include "launcher/kernel/free_numbers.hpp"

// An empty file stands in for a hidden one. cp stops unless fstat() finds the file that stat() did, so the
// stand-in has that one's device and inode in its name, and a number at which fstat() is trapped.
namespace execgate {

Result<> tell_status_of_stand_in(const CallPtr& call) {
  const Target& caller = call->target();
  const bool has_path = call->name() == "newfstatat";
  const std::string link = caller.read_entry_link(fmt::format("fd/{}", call->int_arg(0))).value_or("");
  const auto words = split(link, ' ');
  if (words.size() < 3 || words[0] != "/memfd:hidden" || !call->site().has_64_bit_registers() ||
      (has_path && !caller.read_path(call->arg(1)).value_or("").empty())) {
    call->proceed();
    return {};
  }
  struct stat status = TRY(caller.stat_descriptor(call->int_arg(0)));
  status.st_dev = number_in(words[1]);
  status.st_ino = number_in(words[2]);
  status.st_nlink = 1;
  TRY(caller.write(call->arg(has_path ? 2 : 1), &status, sizeof status));
  call->succeed();
  return {};
}

Result<> hand_over_stand_in(const CallPtr& call, const struct stat& hidden, int flags) {
  const std::string name = fmt::format("hidden {} {}", hidden.st_dev, hidden.st_ino);
  const Fd made = TRY(owned(::memfd_create(name.c_str(), MFD_CLOEXEC), "memfd_create"));
  const Fd empty = TRY(open_file(fd_link(made.get()), O_RDONLY));
  TRY(checked(::fchmod(empty.get(), hidden.st_mode & ACCESSPERMS), "chmod"));
  const bool close_on_exec = (flags & O_CLOEXEC) != 0;
  const auto number = call->add_fd(empty.get(), close_on_exec, TRY(free_trapped_number(call->target())));
  // It fails under a low limit on open files.
  number ? call->succeed(*number) : call->succeed_with_fd(empty.get(), close_on_exec);
  return {};
}

}  // namespace execgate
