#include "launcher/state/program_output.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>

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
pid_t start_with_output(Words argv, Words environment, int output, int errors = -1) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawnattr_init(&attributes);
  pid_t child = 0;
  sigset_t none;
  ::sigemptyset(&none);
  const bool failed =
      ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) != 0 ||
      ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) != 0 ||
      ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) != 0 ||
      (errors >= 0 && ::posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO) != 0) ||
      ::posix_spawn_file_actions_addchdir_np(&actions, "/") != 0 ||
      ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK) != 0 ||
      ::posix_spawnattr_setsigmask(&attributes, &none) != 0 ||
      ::posix_spawn(&child, argv[0].c_str(), &actions, &attributes, pointers_to(argv).data(),
                    pointers_to(environment).data()) != 0;
  ::posix_spawn_file_actions_destroy(&actions);
  ::posix_spawnattr_destroy(&attributes);
  return failed ? 0 : child;
}

// Its status, as waitpid() gives it.
int await_program(pid_t child, std::chrono::steady_clock::time_point deadline, int output, int cancel = -1) {
  int status = -1;
  while (child != 0 && ::waitpid(child, &status, WNOHANG) == 0) {
    pollfd cancelled{cancel, POLLIN, 0};
    if (::poll(&cancelled, 1, 10) > 0 || std::chrono::steady_clock::now() > deadline ||
        std::cmp_greater(::lseek(output, 0, SEEK_CUR), max_output_size))
      ::kill(-child, SIGKILL);
  }
  return status;
}

std::string start_of_output(int output) {
  std::string text(max_output_size, '\0');
  text.resize(std::max<ssize_t>(::pread(output, text.data(), text.size(), 0), 0));
  return text;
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
    await_program(child, deadline, output.get());
    outputs.push_back(start_of_output(output.get()));
  }
  return outputs;
}

Result<std::string> output_of(const Words& command, const Environment& environment,
                              std::chrono::seconds limit, int cancel) {
  constexpr size_t max_quoted = 300;
  const Fd output(::memfd_create("output", MFD_CLOEXEC)), errors(::memfd_create("errors", MFD_CLOEXEC));
  const pid_t child = start_with_output(command, environment.entries(), output.get(), errors.get());
  if (child == 0) return fail("it did not start");
  const int status = await_program(child, std::chrono::steady_clock::now() + limit, output.get(), cancel);
  if (status == 0) return start_of_output(output.get());
  if (!WIFEXITED(status)) return fail("it took over {} s, printed too much, or was killed", limit.count());
  const std::string said = start_of_output(errors.get());
  const auto lines =
      split(std::string_view(said).substr(said.size() - std::min(said.size(), max_quoted)), '\n');
  return fail("status {}{}{}", WEXITSTATUS(status), lines.empty() ? "" : ": ",
              join(Words(lines.begin(), lines.end()), " "));
}

}  // namespace execgate
