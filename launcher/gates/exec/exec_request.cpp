#include "launcher/gates/exec/exec_request.hpp"

#include <sys/syscall.h>

#include "launcher/kernel/path_resolver.hpp"

namespace execgate {
namespace {

constexpr int max_interpreters = 5;

}  // namespace

Result<ExecFile> ExecFile::open(const Target& target, int folder, std::string path, int flags) {
  const LastLink last_link = (flags & AT_SYMLINK_NOFOLLOW) != 0 ? LastLink::keep : LastLink::follow;
  Fd file = TRY(path.empty() && (flags & AT_EMPTY_PATH) != 0 ? target.open_descriptor(folder)
                                                             : resolve_path(target, folder, path, last_link));
  if (last_link == LastLink::keep && S_ISLNK(TRY(status_of(file.get())).st_mode))
    return system_failure(path, ELOOP);
  const auto identity = TRY(target.act_as());
  // Where the kernel is too old to tell, the exec itself will.
  if (::syscall(SYS_faccessat2, file.get(), "", X_OK, AT_EMPTY_PATH | AT_EACCESS) != 0 && errno == EACCES) {
    return system_failure(path);
  }
  return ExecFile{std::move(file), std::move(path), folder};
}

std::string ExecFile::kernel_name() const {
  if (folder == AT_FDCWD || path.starts_with('/')) return path;
  return fmt::format("/dev/fd/{}{}{}", folder, path.empty() ? "" : "/", path);
}

Result<ExecImage> ExecImage::predict(CommandFiles& files, ProgramFilePtr program, std::string kernel_name,
                                     Words argv) {
  std::string name = kernel_name;
  for (int depth = 0; !program->format.is_elf; ++depth) {
    const Words shebang = program->format.shebang;
    if (shebang.empty() || depth == max_interpreters)
      return system_failure(name, shebang.empty() ? ENOEXEC : ELOOP);
    argv[0] = std::exchange(name, shebang[0]);
    argv.insert(argv.begin(), shebang.begin(), shebang.end());
    program = TRY(files.find(name));
  }
  return ExecImage{std::move(program), std::move(argv), std::move(kernel_name)};
}

}  // namespace execgate
