#include "launcher/sandbox/init.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "launcher/base/descriptor_passing.hpp"
#include "launcher/sandbox/mounter.hpp"

namespace execgate {
namespace {

class Init {
 public:
  static constexpr int channel = 0, end_channel = 1;

  Result<> serve() {
    sigset_t child_ended;
    ::sigemptyset(&child_ended);
    ::sigaddset(&child_ended, SIGCHLD);
    const Fd signals = TRY(owned(::signalfd(-1, &child_ended, SFD_NONBLOCK), "signalfd"));
    std::string message(max_init_message, '\0');
    while (true) {
      std::array<pollfd, 2> ready{{{channel, POLLIN, 0}, {signals.get(), POLLIN, 0}}};
      ::poll(ready.data(), ready.size(), -1);
      if (signalfd_siginfo ignored{};
          ready[1].revents != 0 && ::read(signals.get(), &ignored, sizeof ignored) > 0)
        reap();
      if (ready[0].revents == 0) continue;
      const ssize_t size = ::recv(channel, message.data(), message.size(), 0);
      InitRequest request{};
      if (size < static_cast<ssize_t>(sizeof request)) return {};
      std::memcpy(&request, message.data(), sizeof request);
      obey(request, std::string_view(message).substr(sizeof request, size - sizeof request));
    }
  }

 private:
  using Descriptors = std::vector<Fd>;

  void obey(const InitRequest& request, std::string_view text) {
    switch (request.kind) {
      case InitRequest::Kind::begin:
        mounter_ = Mounter::begin();
        return answer(mounter_ ? Result<Descriptors>() : Failure(mounter_.error()));
      case InitRequest::Kind::mount:
        return mount({request.mount_kind, std::string(text.substr(0, request.target_size)),
                      std::string(text.substr(request.target_size)), request.writable, request.makes_target});
      case InitRequest::Kind::enter:
        return answer(enter());
      case InitRequest::Kind::open_sockets:
        return answer(open_sockets(request));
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
    if (!mounter_) return Failure(mounter_.error());
    Descriptors root;
    root.push_back(TRY(mounter_->finish()));
    return root;
  }

  static Result<Descriptors> open_sockets(const InitRequest& request) {
    Descriptors sockets;
    while (sockets.size() < request.count)
      sockets.push_back(TRY(owned(::socket(request.family, request.type, request.protocol), "socket")));
    return sockets;
  }

  static void answer(const Result<Descriptors>& result) {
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
    if (child < 0 && ending_) ::send(end_channel, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  }

  Result<Mounter> mounter_ = fail("the view was not begun");
  bool ending_ = false;
};

}  // namespace

void run_init(int channel, int end_channel) {
  // It keeps nothing else open, or the ends of pipes would never be seen. Both numbers are above 2.
  ::dup2(channel, Init::channel);
  ::dup2(end_channel, Init::end_channel);
  ::closefrom(2);
  ::setsid();
  ::umask(0);
  const bool served = Init().serve().has_value();
  // If the supervisor was killed, the session leader needs a moment to put the terminal's modes back.
  for (int waited_ms = 0; waited_ms < 200 && ::kill(-1, 0) == 0; ++waited_ms) ::poll(nullptr, 0, 1);
  ::_exit(served ? 0 : 1);
}

}  // namespace execgate
