#include "launcher/gates/exec/exec_judge.hpp"

#include "engine/secrets/secret_spotting.hpp"

namespace execgate {
namespace {

constexpr size_t max_chain_length = 8;

Words chain_after(Words chain, std::string_view name) {
  if (!chain.empty() && chain.back() == name) return chain;
  if (chain.size() == max_chain_length) {
    chain.erase(chain.begin() + max_chain_length / 2);
    chain[max_chain_length / 2 - 1] = "...";
  }
  chain.emplace_back(name);
  return chain;
}

// In one order, so that they can be compared.
Words masked_variables(Words entries) {
  for (std::string& entry : entries) {
    const auto name = Environment::name_of(entry);
    const auto value = Environment::value_of(entry);
    std::string shown = without_url_logins(value).value_or(std::string(value));
    if (is_named_secret(name, value) || holds_secret(shown)) shown = "***";
    entry = shell_quoted(name) + "=" + (shown == "***" ? shown : shell_quoted(shown));
  }
  std::ranges::sort(entries);
  return entries;
}

}  // namespace

ExecJudge::ExecJudge(const Policy& policy, const CommandContext& context,
                     ProgramInspector::IsWritable agent_may_write, const View& programs)
    : engine_(policy, context),
      inspector_(ProgramIndex(programs, context.environment, engine_.watched_programs(),
                              engine_.allowed_programs(), context.workspace),
                 std::move(agent_may_write)) {}

std::optional<SecondOpen> ExecJudge::second_open_of(const CommandFiles& files, const ExecImage& image) {
  SecondOpen expected{.judged = {}, .must_be_first = image.executable->program.is_dynamic_loader};
  bool could_be_swapped = false;
  for (const auto& [path, file] : files.seen()) {
    if (file == image.executable) continue;
    expected.judged.insert(file->stamp.id);
    could_be_swapped |= !file->is_unchangeable;
  }
  // With no file judged, a loader's program could still appear before the loader looks.
  const bool needed = expected.must_be_first
                          ? could_be_swapped || expected.judged.empty()
                          : could_be_swapped && inspector_.runs_a_watched_script(image.executable->stamp.id);
  return needed && could_refuse() ? std::optional(std::move(expected)) : std::nullopt;
}

Result<JudgedExec> ExecJudge::judge(const Target& target, const LineagePtr& caller, const ExecFile& file,
                                    ExecArguments arguments) {
  const pid_t process = target.process();
  const bool same_process = process == caller->process;
  std::string cwd = TRY(target.read_entry_link("cwd"));
  CommandFiles files(inspector_, target, cwd);
  const bool from_cwd = file.folder == AT_FDCWD || file.path.starts_with('/');
  const ProgramFilePtr program =
      TRY(files.adopt(file.file.get(), file.path,
                      from_cwd ? cwd : TRY(target.read_entry_link(fmt::format("fd/{}", file.folder)))));
  ExecImage image = TRY(ExecImage::predict(files, program, file.kernel_name(), arguments.argv));

  for (const auto& [path, seen] : files.seen()) {
    if (is_hidden_ && !target.context().in_engine && is_hidden_(seen->program.real_path))
      return system_failure(path, EACCES);
  }

  Command command{program->program,
                  std::move(arguments.argv),
                  Environment(std::move(arguments.environment)),
                  std::move(cwd),
                  same_process,
                  target.context().in_engine};
  CommandRuling ruled = engine_.judge(command, caller->standing, files);
  if (files.failure()) return fail("{}", files.failure()->message);

  auto second_open = second_open_of(files, image);
  return JudgedExec{.action = {ActionKind::command,
                               std::move(ruled.target),
                               process,
                               caller,
                               std::move(command.argv),
                               program->program.real_path,
                               std::move(command.cwd),
                               {masked_variables(std::move(ruled.variables)), ruled.has_unseen_code,
                                std::move(ruled.prefix)}},
                    .ruling = std::move(ruled.ruling),
                    .lineage = {std::move(ruled.standing),
                                ruled.is_shim ? caller->chain
                                              : chain_after(caller->chain, base_name(program->program.path)),
                                process, same_process ? caller->parent : caller->process},
                    .program = program,
                    .image = std::move(image),
                    .environment = std::move(command.environment),
                    .second_open = std::move(second_open),
                    .is_destructive = ruled.is_destructive};
}

}  // namespace execgate
