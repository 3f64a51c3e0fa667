#include <cstdio>

#include "launcher/base/io.hpp"
#include "launcher/cli/host_table.hpp"
#include "launcher/cli/process_tree.hpp"
#include "launcher/cli/subcommand.hpp"
#include "launcher/state/places.hpp"
#include "launcher/terminal/real_terminal.hpp"

namespace execgate {
namespace {

Result<std::string> newest_audit_log() {
  const std::string folder = TRY(Places::find()).audit();
  auto names = list_folder(folder);
  if (!names && names.error().code != ENOENT) return Failure(names.error());
  if (names) std::erase_if(*names, [](const std::string& name) { return !name.ends_with(".jsonl"); });
  if (!names || names->empty()) return fail("no run has left a log in {}", printable(folder));
  return folder + "/" + std::ranges::max(*names);
}

void print_log_text(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
}

ProcessTree::Format log_format(const Arguments& arguments) {
  const bool on_terminal = ::isatty(STDOUT_FILENO) == 1;
  winsize window{};
  if (on_terminal) ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
  return {.only_denied = arguments.has("--denied"),
          .colour = on_terminal && RealTerminal::can_draw() &&
                    own_environment().get("NO_COLOR").value_or("").empty(),
          .columns = window.ws_col};
}

Result<int> show_log(const Arguments& arguments) {
  const std::string path = arguments.has("FILE") ? arguments.one("FILE") : TRY(newest_audit_log());
  const auto format = log_format(arguments);
  if (arguments.has("--hosts")) {
    HostTable table;
    TRY(read_audit_log(path, [&](const AuditRecord& record, std::string_view) { table.add(record); }));
    const auto rows = table.rows(format.only_denied);
    print_log_text(arguments.has("--json") ? HostTable::as_json_lines(rows)
                                           : HostTable::as_text(rows, format.colour));
  } else if (arguments.has("--json")) {
    const auto print = [&](const AuditRecord& record, std::string_view line) {
      if (format.only_denied && record.decision != Decision::deny && !record.would_be) return;
      print_log_text(line);
      print_log_text("\n");
    };
    TRY(read_audit_log(path, print, format.only_denied ? AuditVisitor() : print));
  } else {
    ProcessTree tree;
    TRY(read_audit_log(path, [&](const AuditRecord& record, std::string_view) { tree.add(record); }));
    tree.print(format, print_log_text);
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) return system_failure("cannot write the output");
  return 0;
}

}  // namespace

Subcommand log_command() {
  return {.name = "log",
          .summary = "Show a run as a process tree with its decisions",
          .options = {{"FILE", "", "An audit log, or - for stdin (default: that of the newest run)"},
                      {"--denied", "", "Show only what was denied, or what a report-only file would stop"},
                      {"--hosts", "", "Show a table of hosts, with counts"},
                      {"--json", "", "Print one JSON object a line"}},
          .run = show_log};
}

}  // namespace execgate
