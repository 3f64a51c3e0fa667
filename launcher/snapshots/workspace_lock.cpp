#include "launcher/snapshots/workspace_lock.hpp"

#include "launcher/base/io.hpp"

namespace execgate {
namespace {

// One empty file has two bytes for each folder: the first says that the folder is in use, and the second that
// one below it is. False with errno set.
enum class Use { here, below };
bool lock_byte(int file, std::string_view folder, Use use, short type) {
  const auto place = static_cast<off_t>(std::hash<std::string_view>()(folder) >> 3U);
  struct flock range{};
  range.l_type = type;
  range.l_start = 2 * place + (use == Use::below ? 1 : 0);
  range.l_len = 1;
  return ::fcntl(file, F_SETLK, &range) == 0;
}

bool lock_those_above(int file, std::string_view folder, Use use, short type) {
  while (folder != "/") {
    folder = folder_of(folder);
    if (!lock_byte(file, folder, use, type)) return false;
  }
  return true;
}

Result<Fd> open_locks(const Places& places) {
  return open_file(places.state + "/workspaces.lock", O_RDWR | O_CREAT, 0600);
}

bool is_taken() {
  return errno == EAGAIN || errno == EACCES;
}

}  // namespace

Result<Fd> lock_for_run(const Places& places, const std::string& workspace) {
  Fd file = open_locks(places).value_or(Fd());
  const bool is_locked = lock_byte(file.get(), workspace, Use::here, F_RDLCK) &&
                         lock_those_above(file.get(), workspace, Use::below, F_RDLCK);
  // Where there are no locks, it is the undo that refuses.
  if (!is_locked && is_taken())
    return fail("`execgate undo` is at work in this workspace; start again after it");
  return file;
}

Result<Fd> lock_for_undo(const Places& places, const std::string& workspace) {
  Fd file = TRY(open_locks(places));
  if (lock_byte(file.get(), workspace, Use::here, F_WRLCK) &&
      lock_byte(file.get(), workspace, Use::below, F_WRLCK) &&
      lock_those_above(file.get(), workspace, Use::here, F_WRLCK)) {
    return file;
  }
  if (!is_taken()) return system_failure("cannot tell whether a run is live here");
  return fail("a run is live in {}, or another undo is at work; end it first", shell_quoted(workspace));
}

}  // namespace execgate
