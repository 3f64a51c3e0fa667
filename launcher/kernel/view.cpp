#include "launcher/kernel/view.hpp"

#include <linux/openat2.h>

#include "launcher/kernel/process_status.hpp"

namespace execgate {
namespace {

FileId pid_namespace_of(pid_t process) {
  struct stat status{};
  ::stat(fmt::format("/proc/{}/ns/pid", process).c_str(), &status);
  return FileId::of(status);
}

}  // namespace

const View& View::own() {
  static const View view;
  return view;
}

Result<View> View::of_namespaces(Fd root, pid_t init) {
  View view;
  view.root_ = std::move(root);
  view.pid_namespace_ = pid_namespace_of(init);
  if (view.pid_namespace_ == FileId{}) return system_failure("cannot find the sandbox's pid namespace");
  return view;
}

Result<Fd> View::open(const std::string& path, int flags) const {
  if (!root_) return open_file(path, flags);
  Fd file = open_resolving(root(), path, flags, RESOLVE_IN_ROOT);
  if (!file) return system_failure(printable(path));
  return file;
}

Result<struct stat> View::status(const std::string& path, int flags) const {
  return status_of(TRY(open(path, O_PATH | flags)).get());
}

bool View::holds(pid_t process) const {
  return root_ && pid_namespace_of(process) == pid_namespace_;
}

pid_t View::outer_id(pid_t thread, pid_t namer) const {
  if (!root_ || thread <= 0) return thread;
  const FileId wanted = namer != 0 ? pid_namespace_of(namer) : pid_namespace_;
  if (wanted == FileId{}) return 0;
  for (const pid_t process : all_processes()) {
    if (pid_namespace_of(process) != wanted) continue;
    for (const std::string& name : list_folder(fmt::format("/proc/{}/task", process)).value_or(Words{})) {
      const pid_t outer = std::stoi(name);
      if (read_process_status(outer).value_or(ProcessStatus{}).inner_thread == thread) return outer;
    }
  }
  return 0;
}

Result<std::vector<MountEntry>> mounts_of(pid_t viewer) {
  const std::string table = TRY(read_file(fmt::format("/proc/{}/mountinfo", viewer), 64 << 20));
  std::vector<MountEntry> mounts;
  for (const std::string_view line : split(table, '\n')) {
    const auto fields = split(line, ' ');
    mounts.push_back({std::stoull(std::string(fields.at(0))), std::string(fields.at(2)),
                      std::string(fields.at(3)), std::string(fields.at(4))});
  }
  return mounts;
}

Result<uint64_t> mount_id_of(int file) {
  struct statx status{};
  TRY(checked(::statx(file, "", AT_EMPTY_PATH, STATX_MNT_ID, &status), "statx"));
  return status.stx_mnt_id;
}

std::optional<MountEntry> mount_of(int file, pid_t viewer) {
  const auto id = mount_id_of(file);
  if (!id) return std::nullopt;
  for (MountEntry& mount : mounts_of(viewer).value_or(std::vector<MountEntry>{})) {
    if (mount.id == *id) return std::move(mount);
  }
  return std::nullopt;
}

}  // namespace execgate
