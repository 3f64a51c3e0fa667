#include "launcher/gates/preload/shim_exec_gate.hpp"

#include "launcher/gates/preload/shim_reach.hpp"
#include "launcher/kernel/path_resolver.hpp"

namespace execgate {
namespace {

Result<std::string_view> obstacle_in(const Fd& file) {
  const auto readable = open_file(fd_link(file.get()), O_RDONLY | O_NONBLOCK);
  if (!readable) return fail("the program cannot be read, so it cannot be judged");
  return obstacle_to_shim(readable->get());
}

bool is_elf_file(const Fd& file) {
  const auto status = status_of(file.get());
  if (!status || !S_ISREG(status->st_mode)) return false;
  const auto readable = open_file(fd_link(file.get()), O_RDONLY);
  return readable &&
         ExecutableFormat::of(reader_of_file(readable->get())(0, ExecutableFormat::header_size)).is_elf;
}

// Of the program that will really run: a script's interpreter, or the one that a loader is given.
Result<std::string_view> obstacle_in(const Target& target, const ExecFile& file, const JudgedExec& exec) {
  const auto open = [&](std::string_view path) {
    return resolve_path(target, AT_FDCWD, path, LastLink::follow);
  };
  const ExecImage& image = exec.image;
  const auto obstacle =
      TRY(exec.program->format.is_elf ? obstacle_in(file.file) : obstacle_in(TRY(open(image.argv.at(0)))));
  if (!obstacle.empty() || !image.executable->program.is_dynamic_loader) return obstacle;
  // This variable, which ldd sets, and these options make the loader run nothing.
  if (!exec.environment.get("LD_TRACE_LOADED_OBJECTS").value_or("").empty()) return "";
  for (size_t index = 1; index < image.argv.size(); ++index) {
    const std::string& argument = image.argv[index];
    if (argument == "--verify" || argument == "--list") break;
    if (argument == "--preload" || argument == "--audit") {
      ++index;
    } else if (const auto named = open(argument); named && is_elf_file(*named)) {
      return obstacle_in(*named);
    }
  }
  return "";
}

std::string_view obstacle_in(const ShimRequest& header) {
  if (header.obstacle == shim_no_obstacle) return "";
  return header.obstacle == shim_ids_differ ? "its caller's real and effective ids differ"
                                            : "it could not read the shim";
}

}  // namespace

ShimExecGate::ShimExecGate(ShimServer& server, ShimLineages& lineages, const ShimFolder& folder,
                           Arbiter& arbiter, ExecJudge& judge)
    : lineages_(lineages), folder_(folder), judge_(judge), decider_(arbiter, judge) {
  server.on(shim_exec, [this](const HookedCallPtr& call) { return receive(call); });
}

Result<> ShimExecGate::receive(const HookedCallPtr& call) {
  if ((call->message().header().flags & at_execve_check) != 0) {
    call->fail(EINVAL);  // as on a kernel without it
    return {};
  }
  auto request = TRY(call->message().as_exec());
  const std::string path = request.path;
  if (const auto exec = judge(*call, std::move(request))) {
    decider_.decide(call, *exec, [this, call, exec = *exec] { start(*call, *exec); });
  } else {
    decider_.fail_unjudged(*call, call->lineage(), path, exec.error());
  }
  return {};
}

Result<ShimExecGate::ExecPtr> ShimExecGate::judge(const HookedCall& call, ShimMessage::Exec request) {
  const ShimRequest& header = call.message().header();
  const ExecFile file =
      TRY(ExecFile::open(call.target(), header.folder, std::move(request.path), header.flags));
  ExecArguments arguments{std::move(request.argv), without_shim(std::move(request.environment)).entries()};
  auto exec = std::make_shared<JudgedExec>(
      TRY(judge_.judge(call.target(), call.lineage(), file, std::move(arguments))));
  if (exec->ruling.decision == Decision::deny) return exec;
  TRY(folder_.check_library());

  std::string_view obstacle = obstacle_in(header);
  if (obstacle.empty()) obstacle = TRY(obstacle_in(call.target(), file, *exec));
  exec->action.unguarded = !obstacle.empty();
  if (exec->action.unguarded && !exec->lineage.standing.named) {
    exec->ruling = {.decision = Decision::ask,
                    .by = Basis::rule,
                    .reason = fmt::format(
                        "--backend preload cannot guard it, as {}; an allow rule must name it", obstacle)};
  }
  return exec;
}

void ShimExecGate::start(HookedCall& call, JudgedExec& exec) {
  if (!decider_.record_start(call, exec)) return;
  const std::string token = lineages_.issue(std::move(exec.lineage));
  call.proceed(shim_variables(exec.environment, folder_.library(), folder_.address_with(token)));
}

}  // namespace execgate
