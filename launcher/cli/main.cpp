
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>

#include "launcher/base/io.hpp"
#include "launcher/box/small_sudo.hpp"
#include "launcher/cli/subcommand.hpp"

namespace execgate {
namespace {

void declare_option(CLI::App& app, const Option& option) {
  const bool is_switch = option.name.starts_with('-') && option.value.empty();
  CLI::Option* added = is_switch ? app.add_flag(option.name, option.help)
                                 : app.add_option(option.name)->description(option.help);
  // Or --no-filesystem=false would count as given.
  if (is_switch) return void(added->disable_flag_override());
  added->type_name(option.value)->required(option.count == Option::Count::required);
  if (!option.choices.empty() && !option.takes_other_values) added->check(CLI::IsMember(option.choices));
  if (option.count != Option::Count::any) return;
  added->take_all();
  if (!option.name.starts_with('-')) added->expected(0, -1)->allow_extra_args();
}

bool is_needed(const Option& option, std::span<const std::string> words) {
  const auto mentions = [&](const std::string& word) {
    return word.starts_with(option.name) || word.starts_with("--help") || word.starts_with("-h");
  };
  return !option.name.starts_with('-') || option.count == Option::Count::required ||
         std::ranges::any_of(words, mentions);
}

// Only what `words` could use is declared, which keeps the start quick.
void declare(CLI::App& app, const Subcommand& command, std::span<const std::string> words) {
  for (const Option& option : command.options) {
    if (is_needed(option, words)) declare_option(app, option);
  }
  if (command.takes_command)
    app.footer("The command follows the options, or \"--\", and is passed on byte for byte.");
  const auto chosen = words.empty() ? command.children.end()
                                    : std::ranges::find(command.children, words[0], &Subcommand::name);
  if (chosen != command.children.end()) {
    return declare(*app.add_subcommand(chosen->name, chosen->summary), *chosen, words.subspan(1));
  }
  for (const Subcommand& child : command.children) app.add_subcommand(child.name, child.summary);
}

Result<int> dispatch(const CLI::App& app, const Subcommand& command, Arguments arguments) {
  for (const CLI::App* chosen : app.get_subcommands()) {
    return dispatch(*chosen, *std::ranges::find(command.children, chosen->get_name(), &Subcommand::name),
                    std::move(arguments));
  }
  if (!command.run) {
    std::fputs(app.help().c_str(), stderr);
    return exit_own_failure;
  }
  for (const Option& option : command.options) {
    const CLI::Option* declared = app.get_option_no_throw(option.name);
    for (const std::string& value : declared != nullptr ? declared->results() : Words{}) {
      // As from an unset variable. Taken for no option, an empty --user would leave the sandbox root.
      if (value.empty() && option.name.starts_with('-') && option.value != "TEXT")
        return fail("{} is empty: it takes {}", option.name, option.value);
      arguments.given[option.name].push_back(value.substr(0, value.find('\0')));
    }
  }
  return command.run(arguments);
}

const Subcommand& chosen_by(const Subcommand& command, std::span<const std::string> words) {
  const auto child = words.empty() ? command.children.end()
                                   : std::ranges::find(command.children, words[0], &Subcommand::name);
  return child == command.children.end() ? command : chosen_by(*child, words.subspan(1));
}

// Takes the command off the end of `words`. It starts after "--", or at the first word that is no option or
// value.
Result<Words> take_command(const Subcommand& chosen, Words& words) {
  const auto option_named = [&](std::string_view name) {
    return std::ranges::find(chosen.options, name, &Option::name);
  };
  auto start = std::ranges::find(words, chosen.name) + 1;
  for (; start != words.end() && *start != "--" && start->starts_with('-'); ++start) {
    const auto option = option_named(*start);
    if (option != chosen.options.end() && !option->value.empty() && start + 1 != words.end() &&
        start[1] != "--")
      ++start;
  }
  const bool has_dashes = start != words.end() && *start == "--";
  Words command(start + (has_dashes ? 1 : 0), words.end());
  words.erase(start, words.end());
  // Passed on in silence, a late --policy would leave the run without that policy.
  for (const std::string& word : has_dashes ? Words() : command) {
    const std::string name = word.substr(0, word.find('='));
    if (name.starts_with("--") && option_named(name) != chosen.options.end())
      return fail(
          "{0} comes after the command: put it before the command if it is execgate's, or else put -- before "
          "the command",
          name);
  }
  return command;
}

Result<int> run_command_line(Words words) {
  if (words == Words{"help"}) words = {"--help"};
  const Subcommand root = execgate_command(words.empty() ? "" : words[0]);
  const Subcommand& chosen = chosen_by(root, words);
  if (&chosen == &root && !words.empty() && !words[0].starts_with('-'))
    return fail("{0} is no subcommand; see --help. To run a program: execgate run {0}",
                shell_quoted(words[0]));
  // Split here, since CLI11 rewrites arguments such as [a,b].
  Arguments arguments;
  if (chosen.takes_command) arguments.command = TRY(take_command(chosen, words));
  // It would do so to a path such as [id] too. No argument holds a NUL, so dispatch() can take this one off.
  for (std::string& word : words) {
    if (word.starts_with('[') && word.ends_with(']')) word += '\0';
  }
  CLI::App app(root.summary, root.name);
  app.set_version_flag("--version", "execgate " + std::string(execgate_version()));
  declare(app, root, words);
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::Success& finished) {
    return app.exit(finished);
  } catch (const CLI::ParseError& error) {
    return fail("{}; see --help", printable(error.what()));
  }
  return dispatch(app, root, std::move(arguments));
}

int exit_status_of(Words words) {
  try {
    const auto status = run_command_line(std::move(words));
    const bool delivered = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
    if (status && delivered) return *status;
    report(status ? "cannot write to standard output" : status.error().message);
  } catch (const std::exception& error) {
    std::fflush(stdout);
    report(printable(error.what()));
  }
  return exit_own_failure;
}

}  // namespace
}  // namespace execgate

int main(int argc, char** argv) {
  if (argc > 0 && execgate::base_name(argv[0]) == "sudo") {
    const auto done = execgate::act_as_sudo(argc, argv);
    if (!done) execgate::report(done.error().message);
    return done ? 0 : 1;
  }
  // No static object has anything to do at exit but free memory.
  std::_Exit(execgate::exit_status_of({argv + std::min(argc, 1), argv + argc}));
}
