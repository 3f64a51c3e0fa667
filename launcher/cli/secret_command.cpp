#include <termios.h>

#include <charconv>
#include <csignal>

#include "engine/data/services.hpp"
#include "engine/secrets/brokering.hpp"
#include "launcher/base/ending_signals.hpp"
#include "launcher/base/io.hpp"
#include "launcher/cli/live_runs.hpp"
#include "launcher/cli/subcommand.hpp"
#include "launcher/state/login_store.hpp"
#include "launcher/state/secret_store.hpp"
#include "launcher/state/token_command.hpp"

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
  if (is_placeholder(value)) return fail("\"{}\" is the placeholder, not a secret", placeholder);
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

Result<std::string> read_secret(std::string_view variable) {
  const std::string input =
      TRY(isatty(STDIN_FILENO) != 0 ? prompt_for_secret(variable) : read_all(STDIN_FILENO, max_secret_input));
  std::string value = TRY(clean_secret(input));
  TRY(check_is_bare(value, variable));
  return value;
}

Result<TokenCommand> read_token_command(const Arguments& arguments) {
  TokenCommand command{std::string(without_padding(arguments.one("--command")))};
  if (command.text.empty() || command.text.find_first_of("\r\n") != std::string::npos)
    return fail("--command takes one line of shell that prints the secret");
  const std::string seconds = arguments.one("--ttl");
  const auto [end, error] = std::from_chars(seconds.data(), seconds.data() + seconds.size(), command.seconds);
  if (arguments.has("--ttl") && (error != std::errc{} || *end != '\0'))
    return fail("--ttl takes a whole number of seconds, not {}", shell_quoted(seconds));
  return command;
}

std::string name_of_logins(const LoginStore& store) {
  return fmt::format("{}-login", store.agent());
}

Result<> remove_logins(const Places& places, const std::string& name) {
  size_t count = 0;
  for (const LoginStore& store : LoginStore::all(places)) {
    if (name_of_logins(store) != name) continue;
    const Fd lock = TRY(store.lock());
    for (const std::string& login : store.names()) {
      TRY(store.write(login, {}));
      ++count;
    }
  }
  return count > 0 ? Result<>() : fail("there is no such login; see `execgate secret ls`");
}

Result<int> set_secret(const Arguments& arguments) {
  const std::string name = arguments.one("SERVICE");
  const std::string_view variable = TRY(secret_variables(name)).front();
  const Places places = TRY(Places::find());
  const bool by_command = arguments.has("--command") || arguments.has("--ttl");
  const std::string value =
      by_command ? TRY(read_token_command(arguments)).stored() : TRY(read_secret(variable));
  TRY(store_secret(places, by_command ? command_key(variable) : std::string(variable), value));
  if (find_service(variable) == nullptr) {
    report(fmt::format(
        "stored for a \"credentials\" entry whose \"env\" is {}; the services that need no entry are {}",
        variable, service_names()));
  }
  reload_live_runs();
  return 0;
}

Result<int> list_secrets(const Arguments& /*arguments*/) {
  const Places places = TRY(Places::find());
  const Environment stored = TRY(read_stored_secrets(places));
  Words lines;
  const auto add = [&](std::string_view name, std::string_view kind, const std::string& hosts) {
    lines.push_back(fmt::format("{:<20} {:<24} {}\n", printable(name), printable(kind), hosts));
  };
  for (const std::string& entry : stored.entries()) {
    const std::string_view variable = variable_of_stored(entry);
    const Service* service = find_service(variable);
    add(service != nullptr ? service->name : variable, variable,
        (service != nullptr ? join(service->hosts_in(own_environment()), " ")
                            : "(the hosts of its \"credentials\" entry)") +
            (variable == Environment::name_of(entry) ? "" : " (from a command)"));
  }
  for (const LoginStore& store : LoginStore::all(places)) {
    for (const std::string& login : store.names()) {
      const auto* provider =
          std::ranges::find(login_providers, provider_of_login(login), &LoginProvider::name);
      const Service* service = find_service(provider_of_login(login));
      add(name_of_logins(store), "(made inside)",
          std::string(provider != std::end(login_providers) ? provider->hosts
                      : service != nullptr                  ? service->hosts
                                                            : ""));
    }
  }
  std::ranges::sort(lines);
  TRY(write_all(STDOUT_FILENO, join(lines, "")));
  return 0;
}

Result<int> remove_secret(const Arguments& arguments) {
  const std::string name = arguments.one("SERVICE");
  const Places places = TRY(Places::find());
  TRY(name.ends_with("-login") ? remove_logins(places, name)
                               : remove_secrets(places, TRY(secret_variables(name))));
  reload_live_runs();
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
              {"set",
               "Store a secret, read from standard input or a prompt",
               {service,
                {"--command", "CMD",
                 "Take it from this line of shell, run outside when the value is stale or refused"},
                {"--ttl", "SECONDS", "For how long the command's value is used (default: 300)"}},
               set_secret},
              {"ls", "List the stored secrets, without their values", {}, list_secrets},
              {"rm", "Remove a stored secret or login", {service}, remove_secret},
          }};
}

}  // namespace execgate
