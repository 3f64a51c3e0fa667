#include "launcher/box/podman.hpp"

#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "engine/base/numbers.hpp"
#include "launcher/base/descriptor_passing.hpp"
#include "launcher/base/io.hpp"
#include "launcher/box/host_programs.hpp"
#include "launcher/box/subordinate_ids.hpp"
#include "launcher/kernel/process_status.hpp"
#include "launcher/kernel/socket_io.hpp"

namespace execgate {
namespace {

// Rootless podman mounts in namespaces that a process of its own keeps until a reboot.
struct PodmanMount {
  Fd user_namespace;
  Fd tree;
};

// Pids and namespaces' numbers are reused, but not together with the time of a process's start.
std::string signature_of(pid_t process) {
  return fmt::format("{}@{}", read_link(fmt::format("/proc/{}/ns/mnt", process)).value_or("none"),
                     process_stat_field(process, StatField::start_time));
}

// `note` has three lines: the process, its signature, and the path.
Result<PodmanMount> take_mount(const std::string& note) {
  const auto lines = split(note, '\n');
  if (lines.size() != 3) return fail("podman did not say where it is");
  Fd user = TRY(open_file(fmt::format("/proc/{}/ns/user", lines[0]), O_RDONLY));
  const Fd mounts = TRY(open_file(fmt::format("/proc/{}/ns/mnt", lines[0]), O_RDONLY));
  if (signature_of(static_cast<pid_t>(number_in(lines[0]))) != lines[1])
    return fail("podman's process has ended");
  auto [ours, theirs] = TRY(open_socket_pair(SOCK_SEQPACKET));
  const pid_t child = ::fork();
  TRY(checked(child, "fork"));
  if (child == 0) {
    const std::string path(lines[2]);
    const bool is_mounted = ::setns(user.get(), CLONE_NEWUSER) == 0 &&
                            ::setns(mounts.get(), CLONE_NEWNS) == 0 &&
                            !list_folder(path).value_or(Words{}).empty();
    const int tree = is_mounted ? ::open_tree(AT_FDCWD, path.c_str(), OPEN_TREE_CLONE) : -1;
    ::_exit(tree >= 0 && send_with_descriptors(theirs.get(), "tree", {&tree, 1}) ? 0 : 1);
  }
  theirs.reset();
  auto received = receive_with_descriptors(ours.get(), 8);
  ::waitpid(child, nullptr, 0);
  if (!received || received->descriptors.empty())
    return fail("cannot take {} from podman", printable(lines[2]));
  return PodmanMount{std::move(user), std::move(received->descriptors[0])};
}

Result<std::string> mount_container(const std::string& container) {
  const std::string said =
      TRY(run_podman({"unshare", "/bin/sh", "-c", R"(readlink /proc/self/ns/mnt && "$0" mount "$1")",
                      TRY(find_podman()), container}));
  const size_t end = said.find('\n');
  // The oldest, as a rule.
  for (const pid_t process : all_processes()) {
    const std::string signature = signature_of(process);
    if (end != std::string::npos && signature.starts_with(said.substr(0, end)))
      return fmt::format("{}\n{}{}", process, signature, said.substr(end));
  }
  return fail("no process keeps podman's mounts");
}

}  // namespace

Result<std::string> find_podman() {
  auto podman = TRY(find_host_program("podman", "podman"));
  TRY(check_subordinate_ids());
  return podman;
}

Result<std::string> run_podman(Words arguments, bool shows_progress) {
  arguments.insert(arguments.begin(), TRY(find_podman()));
  return run_on_host({std::move(arguments), {}, shows_progress});
}

Result<std::string> enter_box_files(const BoxPlaces& places, const std::string& container) {
  // podman takes a tenth of a second, so it is asked only where its last answer no longer holds.
  const std::string note_path = places.state + "/mount";
  auto mount = take_mount(read_file(note_path, 2 * PATH_MAX).value_or(""));
  if (!mount) {
    const std::string note = TRY(mount_container(container));
    std::ignore = replace_file(note_path, note);
    mount = TRY(take_mount(note));
  }
  TRY(enter_subordinate_ids_below(mount->user_namespace));
  TRY(checked(::unshare(CLONE_NEWNS), "unshare"));
  TRY(make_folders(places.state + "/root"));
  std::string root = TRY(real_path(places.state + "/root"));
  TRY(checked(::move_mount(mount->tree.get(), "", AT_FDCWD, root.c_str(), MOVE_MOUNT_F_EMPTY_PATH),
              "move_mount"));
  // Or what a run mounts in it would show in podman's namespace.
  TRY(checked(::mount(nullptr, root.c_str(), nullptr, MS_PRIVATE, nullptr), "mount"));
  return root;
}

}  // namespace execgate
