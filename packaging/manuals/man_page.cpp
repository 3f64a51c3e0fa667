#include <algorithm>

#include "packaging/manuals/manuals.hpp"

namespace execgate {
namespace {

constexpr std::string_view overview = R"(.SH EXIT STATUS
.B execgate run
exits with the command's status, or 128+N for signal N; 3 for a denial under \fB\-\-fail\-on\-denial\fR,
124 at the time limit, 125 when execgate itself fails, 126 when the command is denied, and 127 when it is
not found.
.B execgate check
exits 0 for allow, 2 for ask and 1 for deny.
.SH ENVIRONMENT
.TP
.B EXECGATE_POLICY
A policy for the run, as with \fB\-\-policy\fR.
.TP
.B EXECGATE_VIEW
The default for \fB\-\-view\fR.
.TP
.B EXECGATE_LOGINS
Set to \fBinside\fR, it leaves an agent's login readable in the sandbox.
.TP
.B SSL_CERT_FILE
The authorities that a host must be certified by before it is sent a credential.
.SH FILES
.TP
.I /etc/execgate/policy.json, /etc/execgate/policy.d/*.json
The organisation's policy, which nothing else can loosen.
.TP
.I $XDG_CONFIG_HOME/execgate/policy.json
This user's policy for every run.
.TP
.I $XDG_STATE_HOME/execgate
Audit logs, snapshots, approvals, secrets and logins.
.SH EXAMPLES
.nf
execgate run \-\- claude
execgate check \-\-policy policy.json \-\- rm \-rf build
.fi
)";

std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') || text.starts_with('\'') ? "\\&" : "";
  for (const char c : text) escaped += c == '\\' ? "\\e" : c == '-' ? "\\-" : std::string(1, c);
  return escaped;
}

std::string synopsis(const Topic& topic) {
  std::string line = fmt::format("\\fB{}\\fR", roff(topic.path));
  if (!topic.command.children.empty()) line += " \\fISUBCOMMAND\\fR";
  if (std::ranges::any_of(topic.command.options, is_flag)) line += " [\\fIOPTIONS\\fR]";
  for (const Option& option : topic.command.options) {
    if (is_flag(option)) continue;
    const std::string name =
        fmt::format("\\fI{}\\fR{}", roff(option.name), option.count == Option::Count::any ? "..." : "");
    line += option.count == Option::Count::required ? " " + name : " [" + name + "]";
  }
  return line + (topic.command.takes_command ? " \\fB\\-\\-\\fR \\fICOMMAND\\fR...\n" : "\n");
}

std::string option_entry(const Option& option) {
  std::string entry = fmt::format(".TP\n\\fB{}\\fR", roff(option.name));
  if (!option.value.empty()) entry += fmt::format(" \\fI{}\\fR", roff(option.value));
  entry += fmt::format("\n{}.\n", roff(option.help));
  if (!option.choices.empty()) entry += fmt::format("One of: {}.\n", roff(join(option.choices, ", ")));
  if (option.count == Option::Count::any && is_flag(option)) entry += "May be repeated.\n";
  return entry;
}

}  // namespace

std::string man_page(const Topic& topic) {
  const Subcommand& command = topic.command;
  const bool is_root = topic.path == command.name;
  std::string title = hyphenated(topic.path);
  std::ranges::transform(title, title.begin(), ::toupper);
  std::string page =
      fmt::format(".TH {} 1 \"\" \"execgate {}\"\n.SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{}", title,
                  execgate_version(), roff(hyphenated(topic.path)), roff(command.summary), synopsis(topic));
  if (!command.options.empty()) page += ".SH OPTIONS\n";
  for (const Option& option : command.options) page += option_entry(option);
  if (!command.children.empty()) page += ".SH SUBCOMMANDS\n";
  for (const Subcommand& child : command.children) {
    page += fmt::format(".TP\n.BR {} (1)\n{}.\n", roff(hyphenated(topic.path + " " + child.name)),
                        roff(child.summary));
  }
  if (is_root) page += overview;
  return page + (is_root ? ".SH SEE ALSO\nThe manual, in\n.I share/doc/execgate/docs\nunder the prefix of "
                           "the installation.\n"
                         : ".SH SEE ALSO\n.BR execgate (1)\n");
}

}  // namespace execgate
