#include "launcher/state/program_output.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "launcher/base/io.hpp"

namespace execgate {
namespace {

constexpr size_t max_output_size = size_t{1} << 18U;

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Zero where it did not start. It leads a process group, so that what it starts can be ended with it.
pid_t start_with_output(Words argv, Words environment, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawnattr_init(&attributes);
  pid_t child = 0;
  const bool failed =
      ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) != 0 ||
      ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) != 0 ||
      ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) != 0 ||
      ::posix_spawn_file_actions_addchdir_np(&actions, "/") != 0 ||
      ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP) != 0 ||
      ::posix_spawn(&child, argv[0].c_str(), &actions, &attributes, pointers_to(argv).data(),
                    pointers_to(environment).data()) != 0;
  ::posix_spawn_file_actions_destroy(&actions);
  ::posix_spawnattr_destroy(&attributes);
  return failed ? 0 : child;
}

}  // namespace

Words outputs_of(std::span<const Words> commands, const Environment& environment,
                 std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  std::vector<std::pair<Fd, pid_t>> started;
  for (const Words& command : commands) {
    Fd output(::memfd_create("output", MFD_CLOEXEC));
    const pid_t child = start_with_output(command, environment.entries(), output.get());
    started.emplace_back(std::move(output), child);
  }
  Words outputs;
  for (const auto& [output, child] : started) {
    while (child != 0 && ::waitpid(child, nullptr, WNOHANG) == 0) {
      if (std::chrono::steady_clock::now() > deadline) ::kill(-child, SIGKILL);
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    std::string& text = outputs.emplace_back(max_output_size, '\0');
    text.resize(std::max<ssize_t>(::pread(output.get(), text.data(), text.size(), 0), 0));
  }
  return outputs;
}

}  // namespace execgate
