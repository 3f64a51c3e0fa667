#include "engine/commands/tool.hpp"

namespace execgate {

// Shells, wrappers, and other programs whose operands are a command.
std::span<const ToolEntry> carrier_tools() {
  using enum ToolEntry::Trait;
  constexpr unsigned plain_wrapper = wrapper | options_first | abbreviates;
  static constexpr ToolEntry table[] = {
      {.names = "sh bash dash zsh ash ksh mksh",
       .traits = shell | interpreter | options_first,
       .flags = "-c% -s< -l|--login -o= -O= --rcfile|--init-file="},
      {.names = "env",
       .traits = plain_wrapper,
       .flags = "-i|--ignore-environment -0|--null -u|--unset= -C|--chdir= -S|--split-string=! -v|--debug "
                "-a|--argv0="},
      {.names = "nohup setsid", .traits = plain_wrapper},
      {.names = "nice", .traits = plain_wrapper, .flags = "-n|--adjustment="},
      {.names = "timeout",
       .traits = plain_wrapper,
       .flags = "-k|--kill-after= -s|--signal=",
       .own_operands = 1},
      {.names = "stdbuf", .traits = plain_wrapper, .flags = "-i|--input= -o|--output= -e|--error="},
      {.names = "time", .traits = plain_wrapper, .flags = "-f|--format= -o|--output="},
      {.names = "xargs",
       .traits = plain_wrapper | runs_anything,
       .flags =
           "-0|--null -a|--arg-file= -d|--delimiter= -E= -e|--eof? -I= -i|--replace? -L= -l|--max-lines? "
           "-n|--max-args= -P|--max-procs= -r|--no-run-if-empty -s|--max-chars= --process-slot-var="},
      {.names = "ionice",
       .traits = plain_wrapper,
       .flags = "-c|--class= -n|--classdata= -p|--pid=% -P|--pgid=% -u|--uid=%"},
      {.names = "taskset", .traits = plain_wrapper, .flags = "-p|--pid%", .own_operands = 1},
      {.names = "chrt",
       .traits = plain_wrapper,
       .flags = "-p|--pid% -m|--max% -T|--sched-runtime= -P|--sched-period= -D|--sched-deadline=",
       .own_operands = 1},
      {.names = "flock",
       .traits = plain_wrapper,
       .flags = "-w|--wait|--timeout= -E|--conflict-exit-code=",
       .own_operands = 1},
      {.names = "busybox toybox", .traits = applets | options_first | runs_anything},
      {.names = "coreutils",
       .traits = applets | options_first | runs_anything,
       .flags = "--coreutils-prog=@"},
      {.names = "ld.so",
       .traits = options_first | runs_anything,
       .flags = "--library-path= --preload= --audit= --argv0= --inhibit-rpath= --glibc-hwcaps-prepend= "
                "--glibc-hwcaps-mask= --inhibit-cache --list% --verify%"},
      {.names = "sudo doas su runuser setpriv chroot unshare nsenter strace ltrace valgrind watch",
       .traits = options_first | runs_operand},
      {.names = "gdb lldb rr dlv", .traits = runs_anything},
      {.names = "script parallel entr hyperfine tmux screen expect concurrently", .traits = runs_anything},
  };
  return table;
}

}  // namespace execgate
