#include "launcher/run/supervise.hpp"

#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>
#include <map>

#include "engine/policy/quantities.hpp"
#include "launcher/base/io.hpp"
#include "launcher/kernel/lineage.hpp"

namespace execgate {
namespace {

using namespace std::chrono_literals;

constexpr auto time_to_leave = 2s;
constexpr auto time_between_kills = 20ms;
constexpr int exit_out_of_time = 124;  // as timeout(1) has it
constexpr uint64_t longest_timer = uint64_t{1} << 32U;
constexpr int max_kill_rounds = 250;

// Parents come before their children.
std::vector<pid_t> descendants() {
  std::multimap<pid_t, pid_t> children;
  for (const pid_t process : all_processes()) {
    if (const auto status = read_process_status(process)) children.emplace(status->parent, process);
  }
  std::vector<pid_t> found{::getpid()};
  for (size_t i = 0; i < found.size(); ++i) {
    while (const auto child = children.extract(found[i])) found.push_back(child.mapped());
  }
  found.erase(found.begin());
  return found;
}

class Supervision {
 public:
  Supervision(EventLoop& loop, Tracer& tracer, Terminal& terminal, pid_t root, Namespaces* namespaces,
              std::function<bool(pid_t)> is_own_process)
      : loop_(loop),
        tracer_(tracer),
        terminal_(terminal),
        root_(root),
        namespaces_(namespaces),
        is_own_process_(std::move(is_own_process)) {}

  Result<int> run(uint64_t max_seconds) {
    sigset_t all;
    ::sigfillset(&all);
    const Fd signals = TRY(owned(::signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd"));
    const auto watch = loop_.watch_directly(signals.get(), [&](uint32_t) { receive_signal(signals.get()); });
    const auto deadline = max_seconds > longest_timer ? Subscription()
                                                      : loop_.after(std::chrono::seconds(max_seconds),
                                                                    [&] { time_out(max_seconds); });
    loop_.run();
    return exit_status_.value();
  }

 private:
  // From here on, the root command is one of the leftovers.
  void time_out(uint64_t seconds) {
    if (exit_status_) return;
    report(fmt::format("the run has reached its time limit of {}", quantity_text(seconds, Unit::seconds)));
    exit_status_ = exit_out_of_time;
    reap();
  }

  void receive_signal(int signals) {
    signalfd_siginfo info{};
    if (::read(signals, &info, sizeof info) != sizeof info) return;
    const int signal = static_cast<int>(info.ssi_signo);
    if (signal == SIGCHLD) return reap();
    // The supervisor's own failed writes are no business of the command's.
    const bool own =
        (signal == SIGPIPE || signal == SIGXFSZ) && static_cast<pid_t>(info.ssi_pid) == ::getpid();
    if (!own && !exit_status_) terminal_.signal_received(signal, info.ssi_code);
  }

  void reap() {
    int status = 0;
    pid_t child = 0;
    while ((child = ::waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
      if (tracer_.handle(child, status) || child != root_ || exit_status_) continue;
      if (WIFSTOPPED(status)) {
        terminal_.child_stopped(WSTOPSIG(status));
      } else {
        exit_status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
      }
    }
    if (child < 0) return loop_.stop();
    if (namespaces_ != nullptr) return end_namespaces();
    if (exit_status_ && next_kill_ && has_bystanders_) leftovers();
    if (exit_status_ && !next_kill_) {
      for (const pid_t process : leftovers()) {
        ::kill(process, SIGTERM);
        ::kill(process, SIGCONT);
      }
      next_kill_ = loop_.after(time_to_leave, [this] { kill_leftovers(); });
    }
  }

  // The init's end takes all that is inside with it, with no need to find them.
  void end_namespaces() {
    if (!exit_status_ || next_kill_) return;
    const int ended = namespaces_->end_processes();
    all_ended_ = loop_.watch_directly(ended, [this](uint32_t) { loop_.stop(); });
    next_kill_ = loop_.after(time_to_leave, [this] {
      all_ended_ = loop_.watch_directly(namespaces_->kill_processes(), [this](uint32_t) { loop_.stop(); });
      next_kill_ = loop_.after(max_kill_rounds * time_between_kills, [this] { loop_.stop(); });
    });
  }

  // The sandbox's processes. Children that execgate was started with, such as the tee of `> >(tee log)`, have
  // no tag. They and the relay are neither ended nor waited for, so this stops the loop once only they are
  // left.
  std::vector<pid_t> leftovers() {
    std::vector<pid_t> found = descendants();
    const bool has_tags = Lineages::is_in_any_run(::getpid());
    has_bystanders_ = std::erase_if(found, [&](pid_t process) {
                        return is_own_process_(process) || (has_tags && !Lineages::is_in_any_run(process));
                      }) > 0;
    if (has_bystanders_ && found.empty()) loop_.stop();
    return found;
  }

  // Repeated, as a process may fork between the scan and the signal. One stuck in the kernel is left.
  void kill_leftovers() {
    for (const pid_t process : leftovers()) ::kill(process, SIGKILL);
    if (++kill_rounds_ == max_kill_rounds) loop_.stop();
    next_kill_ = loop_.after(time_between_kills, [this] { kill_leftovers(); });
  }

  EventLoop& loop_;
  Tracer& tracer_;
  Terminal& terminal_;
  pid_t root_;
  Namespaces* namespaces_;  // null in the shared view
  std::function<bool(pid_t)> is_own_process_;
  Subscription all_ended_;
  std::optional<int> exit_status_;
  Subscription next_kill_;
  int kill_rounds_ = 0;
  bool has_bystanders_ = false;
};

}  // namespace

Result<int> supervise(EventLoop& loop, Tracer& tracer, Terminal& terminal, pid_t root, Namespaces* namespaces,
                      const std::function<bool(pid_t)>& is_own_process, uint64_t max_seconds) {
  return Supervision(loop, tracer, terminal, root, namespaces, is_own_process).run(max_seconds);
}

}  // namespace execgate
