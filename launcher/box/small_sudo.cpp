#include "launcher/box/small_sudo.hpp"

#include <getopt.h>
#include <grp.h>

#include <cctype>
#include <cstdlib>
#include <cstring>

#include "launcher/base/io.hpp"
#include "launcher/state/accounts.hpp"

namespace execgate {
namespace {

struct SudoOptions {
  std::string user = "0", group;
  bool sets_home = true, uses_shell = false, logs_in = false, only_checks = false;
};

Result<SudoOptions> read_sudo_options(int argc, char** argv) {
  constexpr option long_options[] = {{"user", required_argument, nullptr, 'u'},
                                     {"group", required_argument, nullptr, 'g'},
                                     {"preserve-env", optional_argument, nullptr, 'E'},
                                     {"non-interactive", no_argument, nullptr, 'n'},
                                     {}};
  SudoOptions options;
  for (int letter = 0;
       (letter = ::getopt_long(argc, argv, "+u:g:p:EHisvkKnSA", long_options, nullptr)) != -1;) {
    if (letter == '?') return fail("this box has a small sudo; install the package sudo for the whole one");
    if (letter == 'u') options.user = optarg + (optarg[0] == '#' ? 1 : 0);
    if (letter == 'g') options.group = std::string(":") + optarg;
    if (letter == 'E' || letter == 'H') options.sets_home = letter == 'H';
    options.logs_in |= letter == 'i';
    options.uses_shell |= letter == 'i' || letter == 's';
    options.only_checks |= letter == 'v' || letter == 'k' || letter == 'K';
  }
  return options;
}

// As sudo does it: the shell still expands variables.
std::string line_for_shell(const Words& command) {
  std::string line;
  for (const std::string& word : command) {
    for (const char c : word) {
      if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '_' && c != '-' && c != '$') line += '\\';
      line += c;
    }
    line += ' ';
  }
  return line;
}

}  // namespace

Result<> act_as_sudo(int argc, char** argv) {
  const SudoOptions options = TRY(read_sudo_options(argc, argv));
  const Account account = TRY(find_account(options.user + options.group));
  const char* path = std::getenv("PATH");
  const std::pair<const char*, std::string> variables[] = {
      {"SUDO_USER", user_name(::getuid())},
      {"SUDO_UID", std::to_string(::getuid())},
      {"SUDO_GID", std::to_string(::getgid())},
      {"USER", account.name},
      {"LOGNAME", account.name},
      {"PATH", fmt::format("/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:{}",
                           path != nullptr ? path : "/bin")}};
  for (const auto& [name, value] : variables) ::setenv(name, value.c_str(), 1);
  if (options.sets_home) ::setenv("HOME", account.home.c_str(), 1);
  for (; optind < argc && argv[optind][0] != '/' && std::strchr(argv[optind], '=') != nullptr; ++optind)
    ::putenv(argv[optind]);

  Words command(argv + optind, argv + argc);
  if (options.uses_shell) {
    if (!command.empty()) command = {"-c", line_for_shell(command)};
    if (options.logs_in) command.insert(command.begin(), "-l");
    command.insert(command.begin(), ::access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh");
  }
  if (command.empty())
    return options.only_checks ? Result<>()
                               : fail("usage: sudo [-EHins] [-u USER] [-g GROUP] [NAME=VALUE] COMMAND");
  if (::setgroups(account.groups.size(), account.groups.data()) != 0 || ::setgid(account.gid) != 0 ||
      ::setuid(account.uid) != 0)
    return system_failure("sudo");
  if (options.logs_in) std::ignore = ::chdir(account.home.c_str());
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  ::execvp(words[0], words.data());
  return system_failure(printable(command[0]));
}

}  // namespace execgate
