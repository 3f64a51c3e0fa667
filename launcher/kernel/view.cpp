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

pid_t View::outer_id(pid_t thread) const {
  if (!root_ || thread <= 0) return thread;
  for (const pid_t process : all_processes()) {
    if (pid_namespace_of(process) != pid_namespace_) continue;
    for (const std::string& name : list_folder(fmt::format("/proc/{}/task", process)).value_or(Words{})) {
      const pid_t outer = std::stoi(name);
      if (read_process_status(outer).value_or(ProcessStatus{}).inner_thread == thread) return outer;
    }
  }
  return 0;
}

}  // namespace execgate
