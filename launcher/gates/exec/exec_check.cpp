#include "launcher/gates/exec/exec_check.hpp"

#include <sys/ptrace.h>

#include <ranges>

namespace execgate {
namespace {

// An interpreter that has made this many calls was not going to open a script.
constexpr int max_calls_to_follow = 2000;

Result<__ptrace_syscall_info> stop_details(pid_t thread) {
  __ptrace_syscall_info details{};
  TRY(checked(::ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof details, &details),
              "cannot inspect the new program"));
  return details;
}

// A new stack holds argc, the two lists of pointers, and further up all the strings and then the file's name.
Result<bool> has_stack(const Target& process, const ExecImage& image, const Words& environment) {
  const auto details = TRY(stop_details(process.thread()));
  const size_t width =
      CallSite{details.arch}.has_64_bit_registers() ? image.executable->format.pointer_size : 4;
  std::string table((image.argv.size() + environment.size() + 3) * width, '\0');
  TRY(process.read(details.stack_pointer, table.data(), table.size()));
  const auto word = [&](size_t index) {
    uint64_t value = 0;
    std::memcpy(&value, &table[index * width], width);
    return value;
  };
  const size_t last = table.size() / width - 1;
  if (word(0) != image.argv.size() || word(last) != 0) return false;
  for (size_t index = image.argv.size() + 2; index < last; ++index) {
    if (word(index) == 0) return false;
  }

  const std::array<std::span<const std::string>, 3> lists{image.argv, environment, {&image.kernel_name, 1}};
  size_t size = 0;
  for (const std::string& text : std::views::join(lists)) size += text.size() + 1;
  const auto actual = std::make_unique_for_overwrite<char[]>(size);
  TRY(process.read(word(1), actual.get(), size));
  for (const char* next = actual.get(); const std::string& text : std::views::join(lists)) {
    if (std::memcmp(std::exchange(next, next + text.size() + 1), text.c_str(), text.size() + 1) != 0)
      return false;
  }
  return true;
}

Result<Words> watched_names_of(const Target& process, std::string_view entry, const ProgramIndex& index) {
  const Fd file = TRY(process.open_entry(entry, O_RDONLY | O_NONBLOCK));
  return index.names_of(file.get(), FileStamp::of(TRY(status_of(file.get()))));
}

class OpenWatch {
 public:
  OpenWatch(Target process, SecondOpen expected, const ProgramIndex& index)
      : process_(std::move(process)), expected_(std::move(expected)), index_(index) {}

  // True once there is nothing more to watch for.
  Result<bool> after_stop() {
    const auto details = TRY(stop_details(process_.thread()));
    if (details.op == PTRACE_SYSCALL_INFO_ENTRY) {
      const auto name = CallSite{details.arch, static_cast<int>(details.entry.nr)}.name();
      opening_ = name == "open" || name == "openat";
      return !expected_.must_be_first && ++calls_ > max_calls_to_follow;
    }
    if (details.op != PTRACE_SYSCALL_INFO_EXIT || !std::exchange(opening_, false) ||
        details.exit.is_error != 0)
      return false;
    const std::string entry = fmt::format("fd/{}", details.exit.rval);
    const struct stat opened = TRY(process_.stat_entry(entry));
    if (expected_.judged.contains(FileId::of(opened))) return true;
    if (!expected_.must_be_first &&
        (!S_ISREG(opened.st_mode) || TRY(watched_names_of(process_, entry, index_)).empty())) {
      return false;
    }
    return fail("it opened another file than the one that was judged");
  }

 private:
  Target process_;
  SecondOpen expected_;
  const ProgramIndex& index_;
  bool opening_ = false;
  int calls_ = 0;
};

}  // namespace

Result<> check_image(const Target& process, const ExecImage& image, const Environment& environment,
                     const ProgramIndex& index) {
  const auto access = TRY(process.gain_access());
  const ProgramFile& judged = *image.executable;
  const FileStamp running = FileStamp::of(TRY(process.stat_entry("exe")));
  // The file cannot be written while it runs, but could be until now, and through a mapping without a trace.
  const bool same_file =
      running.id == judged.stamp.id && running.size == judged.stamp.size &&
      (running == judged.stamp || !(judged.program.genuine || judged.program.is_projects_own) ||
       judged.is_unchangeable) &&
      (judged.is_unchangeable || !index.could_be_a_copy(running) ||
       TRY(watched_names_of(process, "exe", index)) == judged.program.known_as);
  if (!same_file)
    return fail(
        "the program is not the file that was judged (or binfmt_misc runs it, which is not supported)");
  if (!has_stack(process, image, environment.entries()).value_or(false))
    return fail("its arguments changed after they were judged");
  return {};
}

void check_second_open(Tracer& tracer, const Target& process, SecondOpen expected, const ProgramIndex& index,
                       std::function<void(const Error&)> on_swap) {
  const auto watch = std::make_shared<OpenWatch>(process, std::move(expected), index);
  const auto on_stop = [&tracer, watch, on_swap = std::move(on_swap)](const Tracer::Stop& stop) {
    const auto done = watch->after_stop();
    if (!done) return on_swap(done.error());
    if (*done) return tracer.release(stop);
    if (stop.kind == Tracer::Stop::Kind::group_stop) return Tracer::stay_stopped(stop.thread);
    Tracer::resume_to_system_call(stop.thread, stop.signal);
  };
  // Claimed, or writing a refusal line would end the watch.
  tracer.redirect(process.thread(), on_stop, Tracer::Claim::thread);
  Tracer::resume_to_system_call(process.thread());
}

}  // namespace execgate
