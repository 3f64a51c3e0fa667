#include "launcher/box/host_programs.hpp"

#include <sys/mman.h>
#include <sys/wait.h>

#include "launcher/base/location.hpp"
#include "launcher/state/places.hpp"

namespace execgate {
namespace {

Words system_search_folders() {
  Words folders;
  const Environment environment = own_environment();
  for (const std::string_view entry : split(environment.get("PATH").value_or("/usr/bin:/bin"), ':')) {
    const auto real = entry.starts_with('/') ? real_path(std::string(entry)) : fail("relative");
    struct stat status{};
    if (real && ::stat(real->c_str(), &status) == 0 && status.st_uid != ::geteuid() &&
        ::access(real->c_str(), W_OK) != 0)
      folders.push_back(*real);
  }
  return folders;
}

std::string text_written_to(const Fd& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  std::string text = read_all(file.get(), 64 << 20).value_or("(too much output)");
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

}  // namespace

Result<std::string> find_host_program(const std::string& name, std::string_view package) {
  for (const std::string& folder : system_search_folders()) {
    if (std::string path = path_in(folder, name); ::access(path.c_str(), X_OK) == 0) return path;
  }
  return fail("{} is missing from the system's folders on PATH: install the package {}", name, package);
}

Result<std::string> run_on_host(const HostCommand& command) {
  const Fd output = TRY(owned(::memfd_create("output", MFD_CLOEXEC), "memfd_create"));
  const Fd errors = TRY(owned(::memfd_create("errors", MFD_CLOEXEC), "memfd_create"));
  const Fd nothing = TRY(open_file("/dev/null", O_RDONLY));
  const pid_t child = ::fork();
  TRY(checked(child, "fork"));
  if (child == 0) {
    Words words = command.argv;
    Words variables = command.variables;
    variables.push_back("PATH=" + join(system_search_folders(), ":"));
    for (std::string& variable : variables) ::putenv(variable.data());
    std::vector<char*> argv;
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);
    ::dup2(nothing.get(), STDIN_FILENO);
    ::dup2(output.get(), STDOUT_FILENO);
    if (!command.shows_progress) ::dup2(errors.get(), STDERR_FILENO);
    ::closefrom(3);
    if (::chdir("/") == 0) ::execv(argv[0], argv.data());
    ::_exit(127);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  if (status == 0) return text_written_to(output);
  const std::string said = text_written_to(errors);
  return fail("{} failed{}{}", base_name(command.argv[0]), said.empty() ? "" : ": ",
              printable(said.substr(said.rfind('\n') + 1)));
}

}  // namespace execgate
