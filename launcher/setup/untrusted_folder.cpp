#include "launcher/setup/untrusted_folder.hpp"

#include <algorithm>

#include "launcher/base/temporary_folder.hpp"

namespace execgate {
namespace {

std::string last_name(std::string_view path) {
  return std::string(base_name(path));
}

// Puts a new file or link in the place of `name`, in one step unless that is a folder.
Result<> rename_over(int folder, const std::string& draft, const std::string& name) {
  if (::renameat(folder, draft.c_str(), folder, name.c_str()) == 0) return {};
  if (errno == EISDIR) remove_tree(folder, name);
  return checked(::renameat(folder, draft.c_str(), folder, name.c_str()), printable(name));
}

std::string fresh_draft(int folder) {
  std::string name = fmt::format(".execgate-{}", ::getpid());
  remove_tree(folder, name);
  return name;
}

}  // namespace

Result<UntrustedFolder> UntrustedFolder::open(const std::string& path) {
  TRY(make_folders(path));
  return UntrustedFolder(TRY(open_file(path, O_PATH | O_DIRECTORY)));
}

Fd UntrustedFolder::parent_of(std::string_view path, bool makes_it) const {
  constexpr int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  const auto names = split(path, '/');
  errno = EINVAL;
  if (std::ranges::count(names, "..") > 0) return {};
  Fd folder(::fcntl(top_.get(), F_DUPFD_CLOEXEC, 0));
  for (size_t at = 0; folder && at + 1 < names.size(); ++at) {
    const std::string name(names[at]);
    Fd next(::openat(folder.get(), name.c_str(), flags));
    if (!next && makes_it) {
      ::unlinkat(folder.get(), name.c_str(), 0);
      ::mkdirat(folder.get(), name.c_str(), S_IRWXU);
      next.reset(::openat(folder.get(), name.c_str(), flags));
    }
    folder = std::move(next);
    // A sandbox must not keep every later run from starting by taking a folder's rights away.
    if (makes_it && folder && ::faccessat(folder.get(), ".", W_OK | X_OK, 0) != 0)
      ::chmod(fd_link(folder.get()).c_str(), S_IRWXU);
  }
  return folder;
}

Fd UntrustedFolder::open_entry(std::string_view path, int flags) const {
  const Fd folder = parent_of(path);
  return Fd(folder ? ::openat(folder.get(), last_name(path).c_str(), flags | O_NOFOLLOW | O_CLOEXEC) : -1);
}

struct stat UntrustedFolder::status(std::string_view path) const {
  struct stat found{};
  if (const Fd folder = parent_of(path))
    ::fstatat(folder.get(), last_name(path).c_str(), &found, AT_SYMLINK_NOFOLLOW);
  return found;
}

std::optional<std::string> UntrustedFolder::read(std::string_view path, size_t limit) const {
  const Fd file = open_entry(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  struct stat found{};
  if (!file || ::fstat(file.get(), &found) != 0 || !S_ISREG(found.st_mode)) return std::nullopt;
  auto content = read_all(file.get(), limit);
  return content ? std::optional(std::move(*content)) : std::nullopt;
}

std::string UntrustedFolder::link_text(std::string_view path) const {
  const Fd folder = parent_of(path);
  return folder ? read_link(last_name(path), folder.get()).value_or("") : "";
}

Words UntrustedFolder::list(std::string_view path) const {
  const Fd folder = open_entry(path.empty() ? "." : path, O_PATH | O_DIRECTORY);
  return folder ? list_folder(fd_link(folder.get())).value_or(Words{}) : Words{};
}

Result<> UntrustedFolder::write(std::string_view path, std::string_view content, mode_t mode) const {
  const Fd folder = parent_of(path, true);
  if (!folder) return system_failure(printable(path));
  const std::string draft = fresh_draft(folder.get());
  const Fd file = TRY(open_file(draft, O_WRONLY | O_CREAT | O_EXCL, mode, folder.get()));
  TRY(write_all(file.get(), content));
  return rename_over(folder.get(), draft, last_name(path));
}

Result<> UntrustedFolder::link(std::string_view path, const std::string& text) const {
  if (link_text(path) == text) return {};
  const Fd folder = parent_of(path, true);
  if (!folder) return system_failure(printable(path));
  const std::string draft = fresh_draft(folder.get());
  TRY(checked(::symlinkat(text.c_str(), folder.get(), draft.c_str()), printable(path)));
  return rename_over(folder.get(), draft, last_name(path));
}

Result<> UntrustedFolder::make_folder(std::string_view path) const {
  if (!parent_of(std::string(path) + "/.", true)) return system_failure(printable(path));
  return {};
}

Result<> UntrustedFolder::move(std::string_view path, const UntrustedFolder& other,
                               std::string_view to) const {
  const Fd source = parent_of(path);
  const Fd target = source ? other.parent_of(to, true) : Fd();
  if (!target) return system_failure(printable(path));
  return checked(::renameat(source.get(), last_name(path).c_str(), target.get(), last_name(to).c_str()),
                 printable(path));
}

void UntrustedFolder::remove(std::string_view path) const {
  if (const Fd folder = parent_of(path)) remove_tree(folder.get(), last_name(path));
}

bool UntrustedFolder::remove_if_empty(std::string_view path) const {
  const Fd folder = parent_of(path);
  return folder && ::unlinkat(folder.get(), last_name(path).c_str(), AT_REMOVEDIR) == 0;
}

}  // namespace execgate
