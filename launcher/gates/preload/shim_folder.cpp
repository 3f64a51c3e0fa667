#include "launcher/gates/preload/shim_folder.hpp"

#include <sys/mman.h>
#include <sys/un.h>

#include <cstdlib>

#include "launcher/base/leftovers.hpp"
#include "launcher/gates/preload/shim_message.hpp"
#include "launcher/gates/preload/strays.hpp"

extern "C" {
#include "shim/image.h"
}

namespace execgate {

ShimFolder::ShimFolder(std::string path)
    : path_(std::move(path)),
      library_(fmt::format("{}/{}", path_, shim_library_name)),
      socket_(library_.substr(0, library_.rfind(SHIM_LIBRARY_SUFFIX))) {}

ShimFolder::~ShimFolder() {
  ::unlink(library_.c_str());
  ::unlink(socket_.c_str());
  ::rmdir(path_.c_str());
}

Result<std::unique_ptr<ShimFolder>> ShimFolder::create(const Environment& environment,
                                                       const std::string& workspace,
                                                       const std::string& last_resort) {
  const std::string chosen(environment.get("TMPDIR").value_or(""));
  for (const std::string& candidate : Words{chosen, "/tmp", "/var/tmp", "/dev/shm", last_resort}) {
    if (candidate == last_resort) std::ignore = make_folders(candidate);
    const auto parent = real_path(candidate);
    // The loader splits LD_PRELOAD at spaces and colons, and expands names after a dollar sign.
    if (!parent || parent->find_first_of(" :$") != std::string::npos) continue;
    // With a leading dot, `rm -rf /tmp/*` spares it.
    std::string path = *parent + "/.execgate-XXXXXX";
    if ((workspace != "/" && is_within(path, workspace)) || ::mkdtemp(path.data()) == nullptr) continue;
    Leftovers::add(path);
    std::unique_ptr<ShimFolder> folder(new ShimFolder(std::move(path)));
    if (folder->socket_.size() < sizeof sockaddr_un::sun_path && folder->write_library()) return folder;
  }
  return fail(
      "--backend preload has no place for its library: set TMPDIR to a writable folder outside the "
      "workspace, "
      "with a short path and not mounted noexec");
}

Result<> ShimFolder::write_library() {
  // Root's sandbox may change to another user. The socket takes no request without the run's token.
  if (::geteuid() == 0) TRY(checked(::chmod(path_.c_str(), 0711), "chmod"));
  const std::string_view image(shim_image_start, shim_image_end);
  {
    const Fd file = TRY(open_file(library_, O_WRONLY | O_CREAT | O_EXCL, 0400));
    TRY(write_all(file.get(), image));
    TRY(checked(::fchmod(file.get(), 0555), "chmod"));
  }
  const Fd file = TRY(open_file(library_, O_RDONLY));
  void* code = ::mmap(nullptr, image.size(), PROT_READ | PROT_EXEC, MAP_PRIVATE, file.get(), 0);
  if (code == MAP_FAILED) return system_failure("mmap");
  ::munmap(code, image.size());
  stamp_ = FileStamp::of(TRY(status_of(file.get())));
  return {};
}

std::string ShimFolder::address_with(std::string_view token) const {
  return fmt::format("{}{}{}", token, adopts_orphans() ? "" : std::to_string(::getpid()), socket_);
}

Result<> ShimFolder::check_library() const {
  struct stat status{};
  if (::stat(library_.c_str(), &status) == 0 && FileStamp::of(status) == stamp_) return {};
  return fail("the shim {} has been changed or removed", printable(library_));
}

}  // namespace execgate
