#include "launcher/relay/keeper.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "launcher/base/descriptor_passing.hpp"
#include "launcher/base/io.hpp"
#include "launcher/kernel/capabilities.hpp"
#include "launcher/kernel/socket_io.hpp"
#include "launcher/relay/protocol/errands.hpp"
#include "launcher/relay/protocol/messages.hpp"
#include "launcher/relay/relay_process.hpp"
#include "launcher/state/token_command.hpp"

namespace execgate {
namespace {

constexpr int all_seals = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE;
// A provider that does not answer a refresh must not keep other runs from theirs.
constexpr int max_lock_milliseconds = 60'000;

class ErrandRunner {
 public:
  // `attached` are the errand's socket, and perhaps the sealed environment.
  ErrandRunner(const Keeper::Setting& setting, std::span<const Fd> attached)
      : setting_(setting),
        socket_(attached[0].get()),
        environment_(attached.size() > 1 ? attached[1].get() : -1) {}

  void run() {
    const auto message = receive_with_descriptors(socket_, relay::max_message_size);
    const auto errand = message ? relay::decode_errand(message->bytes) : std::nullopt;
    if (!errand) return;
    const auto outcome = std::visit([this](const auto& body) { return this->carry_out(body); }, *errand);
    send_with_descriptors(socket_,
                          relay::encode(outcome ? *outcome : relay::Outcome{outcome.error().message}));
    pollfd closed{socket_, POLLIN, 0};
    if (lock_) ::poll(&closed, 1, max_lock_milliseconds);
  }

 private:
  Result<relay::Outcome> carry_out(const relay::FetchLogin& errand) {
    if (setting_.logins == nullptr) return fail("this run keeps no logins");
    if (errand.locks) lock_ = TRY(setting_.logins->lock());
    return relay::Outcome{"", TRY(setting_.logins->read(errand.name))};
  }
  Result<relay::Outcome> carry_out(const relay::SaveLogin& errand) const {
    if (setting_.logins == nullptr) return fail("this run keeps no logins");
    TRY(setting_.logins->write(errand.name, errand.tokens));
    return relay::Outcome{};
  }
  Result<relay::Outcome> carry_out(const relay::RunCommand& errand) const {
    const Environment environment =
        environment_ < 0 ? own_environment() : TRY(read_sealed_environment(environment_));
    const Environment commands =
        setting_.commands ? *setting_.commands : TRY(read_token_commands(setting_.places));
    const TokenCommand command = TRY(TokenCommand::from_stored(commands.get(errand.name).value_or("")));
    const Words writable = TRY(setting_.writable());
    const FreshToken token = TRY(run_token_command(command, environment, writable, socket_));
    return relay::Outcome{"", {token.value}, token.seconds};
  }

  const Keeper::Setting& setting_;
  int socket_, environment_;
  Fd lock_;
};

[[noreturn]] void keep(const Keeper::Setting& setting, int relay) try {
  constexpr int socket = 3;
  ::prctl(PR_SET_NAME, "execgate-keeper");
  ::setsid();
  const int nothing = ::open("/dev/null", O_RDWR | O_CLOEXEC);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(nothing, fd);
  ::dup2(relay, socket);
  ::closefrom(socket + 1);
  // What --user has left.
  if (::chdir("/") != 0 ||
      (::geteuid() != 0 && CapabilitySets::current().permitted != 0 && !CapabilitySets{}.apply()))
    ::_exit(1);
  ::signal(SIGCHLD, SIG_IGN);
  while (true) {
    const auto message = receive_with_descriptors(socket, 1);
    if (!message || message->descriptors.empty()) ::_exit(0);
    if (::fork() != 0) continue;
    ::close(socket);
    ::signal(SIGCHLD, SIG_DFL);
    ErrandRunner(setting, message->descriptors).run();
    ::_exit(0);
  }
} catch (const std::exception&) {
  ::_exit(1);
}

}  // namespace

Result<Fd> Keeper::start(const Setting& setting) {
  auto [relays, keepers] = TRY(open_socket_pair(SOCK_SEQPACKET));
  const pid_t child = ::fork();
  TRY(checked(child, "fork"));
  if (child == 0) keep(setting, keepers.get());
  process_ = child;
  return std::move(relays);
}

Keeper::~Keeper() {
  end_child(process_);
}

Result<Fd> seal_environment(const Environment& environment) {
  Fd file = TRY(owned(::memfd_create("environment", MFD_CLOEXEC | MFD_ALLOW_SEALING), "memfd_create"));
  TRY(write_all(file.get(), join(environment.entries(), std::string(1, '\0'))));
  TRY(checked(::fcntl(file.get(), F_ADD_SEALS, all_seals), "seal"));
  return file;
}

// The relay can make no such file, so it cannot choose what a command loads.
Result<Environment> read_sealed_environment(int file) {
  const int seals = ::fcntl(file, F_GET_SEALS);
  if (seals < 0 || (seals & all_seals) != all_seals) return fail("the environment is not sealed");
  std::string text(TRY(status_of(file)).st_size, '\0');
  TRY(checked(::pread(file, text.data(), text.size(), 0), "read"));
  const auto entries = split(text, '\0');
  return Environment(Words(entries.begin(), entries.end()));
}

}  // namespace execgate
