#include "launcher/sandbox/init.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <memory>

#include "launcher/base/descriptor_passing.hpp"
#include "launcher/sandbox/mounter.hpp"

namespace execgate {
namespace {

class Init {
 public:
  static constexpr int steps = 0, sockets = 1;

  Result<> serve() {
    sigset_t child_ended;
    ::sigemptyset(&child_ended);
    ::sigaddset(&child_ended, SIGCHLD);
    const Fd signals = TRY(owned(::signalfd(-1, &child_ended, SFD_NONBLOCK), "signalfd"));
    const auto message = std::make_unique_for_overwrite<char[]>(max_init_message);
    while (true) {
      std::array<pollfd, 3> ready{{{steps, POLLIN, 0}, {sockets, POLLIN, 0}, {signals.get(), POLLIN, 0}}};
      ::poll(ready.data(), ready.size(), -1);
      if (signalfd_siginfo ignored{};
          ready[2].revents != 0 && ::read(signals.get(), &ignored, sizeof ignored) > 0)
        reap();
      for (const int channel : {sockets, steps}) {
        if (ready.at(channel).revents == 0) continue;
        const ssize_t size = ::recv(channel, message.get(), max_init_message, 0);
        InitRequest request{};
        if (size < static_cast<ssize_t>(sizeof request)) return {};
        std::memcpy(&request, message.get(), sizeof request);
        obey(request, std::string_view(message.get(), size).substr(sizeof request));
      }
    }
  }

 private:
  using Descriptors = std::vector<Fd>;

  void obey(const InitRequest& request, std::string_view text) {
    switch (request.kind) {
      case InitRequest::Kind::begin:
        mounter_ = Mounter::begin();
        answer(steps, mounter_ ? Result<Descriptors>() : Failure(mounter_.error()));
        // These take the kernel long, so they are made while the supervisor plans the mounts.
        network_ = checked(::unshare(CLONE_NEWNET | CLONE_NEWIPC),
                           "cannot make a network namespace (--view shared does without it)");
        return;
      case InitRequest::Kind::mount:
        return mount({request.mount_kind, std::string(text.substr(0, request.target_size)),
                      std::string(text.substr(request.target_size)), request.writable, request.makes_target});
      case InitRequest::Kind::enter:
        return answer(steps, enter());
      case InitRequest::Kind::open_sockets:
        return answer(sockets, open_sockets(request));
      case InitRequest::Kind::end_processes:
        ending_ = true;
        for (const int signal : {SIGTERM, SIGCONT}) ::kill(-1, signal);
        return reap();
    }
  }

  void mount(const Mount& step) {
    if (const auto added = mounter_ ? mounter_->add(step) : Result<>(); !added)
      mounter_ = fail("cannot mount {}: {}", shell_quoted(step.target), added.error().message);
  }

  Result<Descriptors> enter() {
    TRY(network_);
    if (!mounter_) return Failure(mounter_.error());
    Descriptors root;
    root.push_back(TRY(mounter_->finish()));
    return root;
  }

  Result<Descriptors> open_sockets(const InitRequest& request) const {
    TRY(network_);
    Descriptors opened;
    while (opened.size() < request.count)
      opened.push_back(TRY(owned(::socket(request.family, request.type, request.protocol), "socket")));
    return opened;
  }

  static void answer(int channel, const Result<Descriptors>& result) {
    const InitAnswerCode code = result ? 0 : result.error().code;
    std::string bytes(reinterpret_cast<const char*>(&code), sizeof code);
    std::vector<int> numbers;
    if (result) {
      for (const Fd& descriptor : *result) numbers.push_back(descriptor.get());
    } else {
      bytes += result.error().message;
    }
    if (!send_with_descriptors(channel, bytes, numbers)) ::_exit(1);
  }

  void reap() const {
    pid_t child = 0;
    while ((child = ::waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) {
    }
    if (child < 0 && ending_) ::send(steps, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  }

  Result<Mounter> mounter_ = fail("the view was not begun");
  Result<> network_ = fail("the view was not begun");
  bool ending_ = false;
};

}  // namespace

void run_init(int steps, int sockets) {
  // It keeps nothing else open, or the ends of pipes would never be seen. Both numbers are above 2.
  ::dup2(steps, Init::steps);
  ::dup2(sockets, Init::sockets);
  ::closefrom(2);
  ::setsid();
  ::umask(0);
  const bool served = Init().serve().has_value();
  // If the supervisor was killed, the session leader needs a moment to put the terminal's modes back.
  for (int waited_ms = 0; waited_ms < 200 && ::kill(-1, 0) == 0; ++waited_ms) ::poll(nullptr, 0, 1);
  ::_exit(served ? 0 : 1);
}

}  // namespace execgate
