#include "launcher/base/host_ids.hpp"

#include <fcntl.h>
#include <sys/prctl.h>

#include <array>
#include <csignal>

#include "launcher/base/descriptor_passing.hpp"

namespace execgate {
namespace {

int witness_channel = -1;

// It is sent with a descriptor, and comes back filled in.
struct IdQuestion {
  static constexpr int file_status = -1;
  int name = file_status;
  int code = 0;
  socklen_t size = 0;
  std::array<char, 16 << 10> value{};
};

std::string_view bytes_in(const IdQuestion& question) {
  return {reinterpret_cast<const char*>(&question), sizeof question};
}

[[noreturn]] void answer_id_questions(int channel) {
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, nullptr);
  ::prctl(PR_SET_DUMPABLE, 0);
  for (char** entry = environ; *entry != nullptr; ++entry) ::explicit_bzero(*entry, std::strlen(*entry));
  ::dup2(channel, 0);
  ::closefrom(1);
  while (true) {
    IdQuestion question;
    const auto message = receive_with_descriptors(0, sizeof question);
    if (!message || message->descriptors.empty()) ::_exit(0);
    message->bytes.copy(reinterpret_cast<char*>(&question), sizeof question);
    const int fd = message->descriptors[0].get();
    struct stat status{};
    const int result =
        question.name == IdQuestion::file_status
            ? ::fstat(fd, &status)
            : ::getsockopt(fd, SOL_SOCKET, question.name, question.value.data(), &question.size);
    question.code = result == 0 ? 0 : errno;
    if (question.name == IdQuestion::file_status) std::memcpy(question.value.data(), &status, sizeof status);
    send_with_descriptors(0, bytes_in(question));
  }
}

int ask_witness(int fd, int name, void* value, socklen_t* size) {
  IdQuestion question{name};
  question.size = std::min<socklen_t>(*size, question.value.size());
  if (!send_with_descriptors(witness_channel, bytes_in(question), {&fd, 1})) return -1;
  if (::recv(witness_channel, &question, sizeof question, 0) != sizeof question) question.code = EPIPE;
  *size = question.size;
  errno = question.code;
  if (question.code == 0 && *size > 0) std::memcpy(value, question.value.data(), *size);
  return question.code == 0 ? 0 : -1;
}

}  // namespace

Result<> keep_sight_of_host_ids() {
  std::array<int, 2> ends{};
  TRY(checked(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "socketpair"));
  witness_channel = ends[0];
  const Fd theirs(ends[1]);
  const pid_t child = ::fork();
  if (child == 0) answer_id_questions(theirs.get());
  return checked(child, "fork");
}

int host_stat(const char* path, struct stat* status) {
  if (witness_channel < 0) return ::stat(path, status);
  const Fd file(::open(path, O_PATH | O_CLOEXEC));
  socklen_t size = sizeof *status;
  return file ? ask_witness(file.get(), IdQuestion::file_status, status, &size) : -1;
}

int host_peer_option(int socket, int name, void* value, socklen_t* size) {
  return witness_channel < 0 ? ::getsockopt(socket, SOL_SOCKET, name, value, size)
                             : ask_witness(socket, name, value, size);
}

}  // namespace execgate
