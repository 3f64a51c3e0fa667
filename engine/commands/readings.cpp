#include "engine/commands/readings.hpp"

#include <algorithm>

#include "engine/commands/invocation.hpp"
#include "engine/commands/launching.hpp"
#include "engine/commands/shell_script.hpp"

namespace execgate {
namespace {

constexpr size_t max_readings = 32;
constexpr size_t max_script_candidates = 4;

void add_name(Words& names, std::string_view name) {
  if (!name.empty() && std::ranges::find(names, name) == names.end()) names.emplace_back(name);
}

Words with_aliases(Words names) {
  for (size_t at = 0, given = names.size(); at < given; ++at) {
    if (names[at].find('/') != std::string::npos) continue;
    for (const auto& alias : Tool::named(names[at]).aliases(names[at])) add_name(names, alias);
  }
  return names;
}

Words names_for(std::string_view program) {
  return with_aliases({std::string(base_name(program))});
}

}  // namespace

bool is_honestly_named(const Program& program, std::string_view started_as) {
  const auto name = base_name(program.path);
  // The kernel drops a script's `argv[0]`, and a leading dash asks a shell to log in.
  return !program.shebang.empty() || base_name(started_as) == name ||
         (started_as.starts_with('-') && base_name(started_as.substr(1)) == name &&
          Tool::named(name).is(ToolEntry::shell));
}

std::string_view interpreter_of(const Program& script) {
  if (script.shebang.empty()) return "";
  const auto name = base_name(script.shebang[0]);
  if (name != "env" || script.shebang.size() < 2) return name;
  for (const auto word : split(script.shebang[1], ' ')) {
    if (!word.starts_with('-') && !is_assignment(word)) return base_name(word);
  }
  return name;
}

Readings::Readings(const Command& command, std::string_view workspace, ProgramFinder& finder)
    : command_(command), workspace_(workspace), finder_(finder) {
  const Args argv = command.argv;
  read_program(command.program, argv.empty() ? std::string_view() : argv[0],
               argv.subspan(argv.empty() ? 0 : 1));
}

void Readings::add(std::string_view name, Words arguments) {
  readings_.push_back({names_for(name), keep(std::move(arguments), {})});
}

Words Readings::names_of(const Program& program, std::string_view started_as) const {
  Words names;
  add_name(names, base_name(program.path));
  add_name(names, base_name(started_as.substr(started_as.starts_with('-') ? 1 : 0)));
  add_name(names, program.path);
  if (started_as.find('/') != std::string_view::npos) {
    add_name(names, started_as);
    if (started_as[0] != '/')
      add_name(names, clean_path(std::string(workspace_).append("/").append(started_as)));
  }
  // Under one of its installed names, a multi-call binary is that program and no other.
  const bool is_one_of_many =
      program.genuine && is_honestly_named(program, started_as) && is_multi_call(program);
  if (!is_one_of_many) add_name(names, base_name(program.real_path));
  if (!is_one_of_many) add_name(names, program.real_path);
  for (const auto& name : program.known_as) {
    if (!is_one_of_many || base_name(name) == base_name(program.path)) add_name(names, name);
  }
  return with_aliases(std::move(names));
}

bool Readings::is_multi_call(const Program& program) const {
  const auto folder = folder_of(program.real_path);
  // The Rust coreutils are hard links in a folder of their own.
  if (is_listed(multi_call_binaries, base_name(program.real_path)) ||
      is_listed("shims coreutils", base_name(folder)))
    return true;
  const auto is_foreign = [&](const std::string& name) { return base_name(name) != base_name(program.path); };
  if (std::ranges::none_of(program.known_as, is_foreign)) return false;
  // Hard links and copies: the binary lies beside them under its own name.
  return std::ranges::any_of(split(multi_call_binaries, ' '), [&](std::string_view name) {
    const auto beside = finder_.inspect(std::string(folder).append("/").append(name));
    return beside && std::ranges::is_permutation(beside->known_as, program.known_as) && beside->genuine;
  });
}

void Readings::read_program(const Program& program, std::string_view started_as, Args arguments) {
  read_names(names_of(program, started_as), arguments, false);
  if (!error_.empty()) return;
  if (!program.shebang.empty()) read_shebang(program, arguments);
  if (program.is_dynamic_loader) read_loader(arguments);
}

void Readings::read_shebang(const Program& script, Args arguments) {
  Words words(script.shebang.begin() + 1, script.shebang.end());
  words.push_back(script.path);
  const Args all = keep(std::move(words), arguments);
  const auto interpreter = finder_.inspect(script.shebang[0]);
  const size_t first = readings_.size();
  if (interpreter && base_name(script.shebang[0]) != "env") {
    read_program(*interpreter, script.shebang[0], all);
  } else {
    read_names(names_for(interpreter_of(script)), all.last(arguments.size() + 1), false);
  }
  for (Reading& reading : std::span(readings_).subspan(first)) reading.is_interpreter = script.genuine;
}

void Readings::read_loader(Args arguments) {
  const auto invocation = Invocation::parse(Tool::named("ld.so"), arguments);
  if (invocation.operands.empty()) return;
  const Operand& operand = invocation.operands[0];
  std::string_view started_as = operand.text;
  for (const Flag& flag : invocation.flags) {
    if (flag.is("--argv0") && flag.value && flag.index < operand.index) started_as = *flag.value;
  }
  // This is how `ldd` works. Only glibc's loader knows the variable.
  const Program& loader = command_.program;
  const bool only_lists = loader.genuine && loader.is_dynamic_loader &&
                          (invocation.has_mark('%') || (base_name(loader.real_path).starts_with("ld-linux") &&
                                                        command_.environment.get("LD_TRACE_LOADED_OBJECTS")));
  if (operand.text.find('/') == std::string::npos) {
    error_ = "the dynamic loader would search for its program: give a path";
  } else if (const auto program = finder_.inspect(operand.text); program && !only_lists) {
    read_program(*program, started_as, arguments.subspan(operand.index + 1));
  }
}

void Readings::read_names(const Words& names, Args arguments, bool is_applet) {
  if (readings_.size() >= max_readings) error_ = "too many programs are stacked in one command";
  if (!error_.empty()) return;
  readings_.push_back({names, arguments});
  std::vector<const Tool*> seen;
  for (const std::string& name : names) {
    if (name.find('/') != std::string::npos) continue;
    if (const size_t dash = name.find('-'); dash != std::string::npos) {
      const std::string owner = name.substr(0, dash);
      if (Tool::named(owner).has_helper(name.substr(dash + 1)))
        readings_.push_back({{owner}, keep({name.substr(dash + 1)}, arguments)});
    }
    const Tool& tool = Tool::named(name.starts_with("busybox") ? "busybox" : std::string_view(name));
    if (std::ranges::count(seen, &tool) > 0) continue;
    seen.push_back(&tool);
    if (tool.is(ToolEntry::interpreter)) read_script(tool, arguments);
    if (!tool.entry().stands_for.empty()) read_subcommand(tool, arguments);
    if (name == "git") read_checkout(tool, arguments);
    if (tool.is(ToolEntry::applets)) read_applet(tool, arguments);
    if (is_applet) read_carried_applets(tool, arguments);
  }
}

void Readings::read_subcommand(const Tool& tool, Args arguments) {
  const auto sides = split(tool.entry().stands_for, '>');
  const auto subcommands = split(sides[0], '|');
  const auto invocation = Invocation::parse(tool, arguments);
  for (const Operand& operand : invocation.leading()) {
    if (std::ranges::count(subcommands, operand.text) == 0) continue;
    const Operand* program = sides[1] == "*" ? &operand + 1 : &operand;
    if (program == std::to_address(invocation.operands.end())) return;
    readings_.push_back(
        {names_for(sides[1] == "*" ? program->text : sides[1]), arguments.subspan(program->index + 1)});
    return;
  }
}

// `git checkout FILE` is `git checkout -- FILE`, unless a branch has that name.
void Readings::read_checkout(const Tool& git, Args arguments) {
  if (std::ranges::count(arguments, "checkout") == 0 || std::ranges::count(arguments, "--") > 0) return;
  const auto invocation = Invocation::parse(git, arguments);
  const auto& operands = invocation.operands;
  if (operands.size() < 2 || invocation.section != git.section("checkout")) return;
  std::string folder = ".";
  for (const Flag& flag : invocation.flags) {
    if (flag.is("-C") && flag.value)
      folder = flag.value->starts_with('/') ? *flag.value : folder + "/" + *flag.value;
  }
  const auto names_files = [&](const Operand& operand) {
    const std::string& text = operand.text;
    return text == "." || text.find('*') != std::string::npos || text.starts_with(":/") ||
           finder_.real_path(text.starts_with('/') ? text : folder + "/" + text);
  };
  if (std::ranges::none_of(std::span(operands).subspan(1), names_files)) return;
  const std::string branch = "refs/heads/" + operands.back().text;
  const std::string repository = std::string(workspace_) + "/.git/";
  if (operands.size() == 2 &&
      (!finder_.read_text(repository + branch).empty() ||
       finder_.read_text(repository + "packed-refs").find(branch + "\n") != std::string::npos)) {
    return;
  }
  Words marked(arguments.begin(), arguments.end());
  marked.insert(marked.begin() + static_cast<ptrdiff_t>(operands.back().index), "--");
  add("git", std::move(marked));
}

void Readings::read_applet(const Tool& multi_call, Args arguments) {
  const auto operands = Invocation::parse(multi_call, arguments).operands;
  if (operands.empty()) return;
  // Corepack takes `pnpm@9`.
  const std::string& applet = operands[0].text;
  read_names(names_for(applet.substr(0, applet.find('@', 1))), arguments.subspan(operands[0].index + 1),
             true);
}

// One applet can run another without an exec.
void Readings::read_carried_applets(const Tool& applet, Args arguments) {
  const auto carrier = as_carrier(applet, arguments);
  if (!carrier || carrier->command_at == Carrier::unwritten) return;
  const Args rest = arguments.subspan(carrier->command_at);
  if (!carrier->is_shell) return read_names(names_for(rest[0]), rest.subspan(1), true);
  for (Words& command : ShellScript(rest[0]).commands()) {
    const Args argv = keep(std::move(command), {});
    readings_.push_back({names_for(argv[0]), argv.subspan(1)});
  }
}

void Readings::read_script(const Tool& interpreter, Args arguments) {
  if (as_carrier(interpreter, arguments)) return;
  const auto invocation = Invocation::parse(interpreter, arguments);
  const auto candidates = invocation.leading();
  // A shell looks on PATH, Python among its modules, and Node for the name with an extension.
  const bool is_searched_for = !interpreter.is(ToolEntry::subcommands) && !invocation.has_mark('!');
  for (const Operand& operand : candidates.first(std::min(candidates.size(), max_script_candidates))) {
    const Args rest = arguments.subspan(operand.index + 1);
    if (const auto script = invocation.has_mark('@') ? std::nullopt : finder_.inspect(operand.text)) {
      readings_.push_back({names_of(*script, operand.text), rest, false, script->real_path});
    } else if (is_searched_for && !operand.doubtful) {
      readings_.push_back({names_for(operand.text), rest});
    }
  }
}

Args Readings::keep(Words first, Args rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return kept_.emplace_back(std::move(first));
}

}  // namespace execgate
