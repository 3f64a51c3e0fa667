#include <algorithm>
#include <cstdio>

#include "launcher/base/io.hpp"
#include "launcher/cli/live_runs.hpp"
#include "launcher/cli/subcommand.hpp"
#include "launcher/decide/control_protocol.hpp"
#include "launcher/state/accounts.hpp"

namespace execgate {
namespace {

Result<int> list_pending(const Arguments& arguments) {
  Words objects;
  for (const LiveRun& run : TRY(live_runs(arguments.one("--control")))) {
    for (const auto& [question, json] : run.questions) {
      objects.push_back(fmt::format(
          R"({},"control":{},"user":{}}})", json.substr(0, json.size() - 1), json_string(run.control),
          json_string(question.user.empty() ? user_name(::geteuid()) : question.user)));
      if (arguments.has("--json")) continue;
      fmt::print("{}\n", shell_quoted(question.id));
      if (!question.user.empty()) fmt::print("  user        {}\n", printable(question.user));
      if (!question.reserved_for.empty())
        fmt::print("  for group   {}\n", printable(join(question.reserved_for, ", ")));
      if (question.details.has_unseen_code)
        fmt::print("  code        unseen: it comes through a pipe or the input\n");
      for (const std::string& entry : question.details.variables)
        fmt::print("  variable    {}\n", printable(entry));
      if (question.offers(Scope::prefix))
        fmt::print("  prefix      {}\n", printable(question.details.prefix));
      if (!question.cwd.empty()) fmt::print("  folder      {}\n", printable(question.cwd));
      if (!question.rule.empty()) fmt::print("  rule        {}\n", printable(question.rule));
      fmt::print("  started by  {}\n", printable(join(question.chain, " > ")));
    }
  }
  if (arguments.has("--json")) fmt::print("[{}]\n", join(objects, ",\n "));
  if (!arguments.has("--json") && objects.empty()) report("no question is open");
  return 0;
}

Result<int> send_answer(const Arguments& arguments, const Answer& answer) {
  const std::string id = arguments.one("ID");
  auto runs = TRY(live_runs(arguments.one("--control")));
  std::vector<LiveRun*> asking;
  Words controls;
  for (LiveRun& run : runs) {
    if (std::ranges::none_of(run.questions, [&](const auto& open) { return open.question.id == id; }))
      continue;
    asking.push_back(&run);
    controls.push_back(run.control);
  }
  std::string error = "no such question is open; `execgate pending` lists them";
  if (asking.size() > 1) error = "several runs ask this; choose one with --control: " + shell_line(controls);
  if (asking.size() == 1) {
    TRY(asking[0]->client.send_answer(id, answer));
    error = printable(TRY(read_to_acknowledgement(*asking[0])));
  }
  if (!error.empty()) report(error);
  return error.empty() ? 0 : 1;
}

Option control_option() {
  return {"--control", "PATH", "One run's control socket (default: all of this user's runs)"};
}
Option id_option() {
  return {"ID", "", "The question, as `pending` shows it", Option::Count::required};
}

}  // namespace

Subcommand pending_command() {
  return {"pending",
          "List the open questions",
          {{"--json", "", "Print a JSON array"}, control_option()},
          list_pending};
}

Subcommand approve_command() {
  const Option scope{"--scope",
                     "SCOPE",
                     "How long the approval lasts (default: once)",
                     Option::Count::optional,
                     {"once", "run", "always", "prefix"}};
  return {"approve",
          "Answer a question with yes",
          {id_option(), scope, control_option()},
          [](const Arguments& arguments) {
            return send_answer(arguments,
                               {true, parse_scope(arguments.one("--scope")).value_or(Scope::once)});
          }};
}

Subcommand reject_command() {
  const Option reason{"--reason", "TEXT", "Shown to the agent"};
  return {"reject",
          "Answer a question with no",
          {id_option(), reason, control_option()},
          [](const Arguments& arguments) {
            return send_answer(arguments, {false, Scope::once, arguments.one("--reason")});
          }};
}

}  // namespace execgate
