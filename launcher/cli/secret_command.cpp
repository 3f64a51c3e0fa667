#include <termios.h>

#include <csignal>

#include "engine/data/services.hpp"
#include "engine/secrets/credential.hpp"
#include "launcher/base/ending_signals.hpp"
#include "launcher/base/io.hpp"
#include "launcher/cli/subcommand.hpp"
#include "launcher/state/secret_store.hpp"

namespace execgate {
namespace {

constexpr size_t max_secret_input = 65536;
termios modes_before_secret_prompt;

std::string service_names() {
  Words names;
  for (const Service& service : known_services()) names.emplace_back(service.name);
  return join(names, ", ");
}

// Secrets are stored under a variable's name. A service stands for its variables, of which the first counts.
Result<std::vector<std::string_view>> secret_variables(std::string_view name) {
  const Service* service = find_service(name);
  if (service != nullptr && service->name == name) return split(service->variables, ' ');
  const bool is_variable =
      std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }) &&
      std::ranges::any_of(name, [](unsigned char c) { return std::isupper(c) != 0 || c == '_'; });
  // The argument is not repeated: it may be the secret itself.
  if (!is_variable) {
    return fail("SERVICE must be one of {}, or the variable of a \"credentials\" entry, such as DEPLOY_TOKEN",
                service_names());
  }
  return std::vector{name};
}

void restore_echo() {
  tcsetattr(STDIN_FILENO, TCSAFLUSH, &modes_before_secret_prompt);
}

void restore_echo_and_end(int signal) {
  restore_echo();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// A key that was copied from a screen often has line breaks. Its first line must not pass for all of it.
Result<std::string> rest_of_paste(termios modes) {
  modes.c_lflag &= ~ICANON;
  modes.c_cc[VMIN] = 0;
  modes.c_cc[VTIME] = 1;
  tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  return read_all(STDIN_FILENO, max_secret_input);
}

Result<std::string> prompt_for_secret(std::string_view variable) {
  TRY(checked(tcgetattr(STDIN_FILENO, &modes_before_secret_prompt), "cannot read the terminal's modes"));
  for (const int signal : ending_signals) std::signal(signal, restore_echo_and_end);
  // A shell would bring the prompt back with echo on.
  std::signal(SIGTSTP, SIG_IGN);
  termios hidden = modes_before_secret_prompt;
  hidden.c_lflag = (hidden.c_lflag & ~ECHO) | ECHONL | ICANON;
  TRY(checked(tcsetattr(STDIN_FILENO, TCSAFLUSH, &hidden), "cannot turn off the terminal's echo"));

  std::ignore = write_all(STDERR_FILENO, fmt::format("Value for {} (not shown): ", variable));
  char line[4096];  // a terminal silently cuts a line off at this size
  const ssize_t size = read(STDIN_FILENO, line, sizeof line);
  const auto rest = rest_of_paste(hidden);
  restore_echo();
  TRY(checked(size, "cannot read the terminal"));
  if (size == sizeof line) return fail("the value is too long for a terminal: give it on standard input");
  return std::string(line, size) + TRY(rest);
}

// A service would answer such a value with nothing more than 401.
Result<> check_is_bare(std::string_view value, std::string_view variable) {
  if (value == placeholder) return fail("\"{}\" is the placeholder, not a secret", placeholder);
  const std::string_view name = Environment::name_of(value);
  if (name.size() < value.size() && (name.ends_with(variable) || find_service(name) != nullptr)) {
    return fail("give the value alone, without NAME=");
  }
  if ((value.front() == '"' || value.front() == '\'') && value.back() == value.front()) {
    return fail("give the value without quotes around it");
  }
  if (find_service(variable) != nullptr && value.find(' ') != std::string_view::npos) {
    return fail("the value has a space in it: give the key alone, without a word such as Bearer");
  }
  return {};
}

Result<int> set_secret(const Arguments& arguments) {
  const std::string name = arguments.one("SERVICE");
  const std::string_view variable = TRY(secret_variables(name)).front();
  const Places places = TRY(Places::find());
  const std::string input =
      TRY(isatty(STDIN_FILENO) != 0 ? prompt_for_secret(variable) : read_all(STDIN_FILENO, max_secret_input));
  const std::string value = TRY(clean_secret(input));
  TRY(check_is_bare(value, variable));
  TRY(store_secret(places, variable, value));
  if (find_service(variable) == nullptr) {
    report(fmt::format(
        "stored for a \"credentials\" entry whose \"env\" is {}; the services that need no entry are {}",
        variable, service_names()));
  }
  return 0;
}

Result<int> list_secrets(const Arguments& /*arguments*/) {
  const Environment stored = TRY(read_stored_secrets(TRY(Places::find())));
  Words lines;
  for (const std::string& entry : stored.entries()) {
    const std::string variable = printable(Environment::name_of(entry));
    const Service* service = find_service(variable);
    lines.push_back(
        service != nullptr
            ? fmt::format("{:<20} {:<24} {}{}{}\n", service->name, variable, service->hosts,
                          service->git_host.empty() ? "" : " ", service->git_host)
            : fmt::format("{0:<20} {0:<24} (the hosts of its \"credentials\" entry)\n", variable));
  }
  std::ranges::sort(lines);
  TRY(write_all(STDOUT_FILENO, join(lines, "")));
  return 0;
}

Result<int> remove_secret(const Arguments& arguments) {
  const std::string name = arguments.one("SERVICE");
  const auto variables = TRY(secret_variables(name));
  TRY(remove_secrets(TRY(Places::find()), variables));
  return 0;
}

}  // namespace

Subcommand secret_command() {
  const Option service{"SERVICE", "",
                       "A known service, such as anthropic, or the variable of a credentials entry",
                       Option::Count::required};
  return {.name = "secret",
          .summary = "Keep credentials that the sandbox can use but not read",
          .children = {
              {"set", "Store a secret, read from standard input or a prompt", {service}, set_secret},
              {"ls", "List the stored secrets, without their values", {}, list_secrets},
              {"rm", "Remove a stored secret", {service}, remove_secret},
          }};
}

}  // namespace execgate
