#include "shim/client.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "shim/exec.h"

// Calls go through syscall(): the C library's own may be hooks, or places where a thread is cancelled.

static char own_token[shim_token_size];
static unsigned long supervisor_pid;
static struct sockaddr_un supervisor;

const char* shim_value_in(const char* entry, const char* name) {
  const size_t length = strlen(name);
  return strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : NULL;
}

const char* shim_variable(const char* name) {
  for (char** entry = environ; entry != NULL && *entry != NULL; ++entry) {
    const char* value = shim_value_in(*entry, name);
    if (value != NULL) return value;
  }
  return NULL;
}

void shim_start(const char* value) {
  if (value == NULL || strlen(value) <= shim_token_size) return;
  memcpy(own_token, value, shim_token_size);
  const char* rest = value + shim_token_size;
  unsigned long pid = 0;
  for (; *rest >= '0' && *rest <= '9'; ++rest) pid = pid * 10 + (*rest - '0');
  supervisor_pid = pid;
  if (strlen(rest) >= sizeof supervisor.sun_path) return;
  memcpy(supervisor.sun_path, rest, strlen(rest) + 1);
  supervisor.sun_family = AF_UNIX;
}

// The strings of an exec mostly lie side by side, so one sendmsg() takes them all.
struct Writer {
  int channel;
  const int* attached;
  bool failed;
  size_t count;
  struct iovec parts[32];
};

static void flush(struct Writer* writer) {
  union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
  } rights = {
      .header = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
  struct msghdr message = {.msg_iov = writer->parts, .msg_iovlen = writer->count, .msg_control = &rights};
  if (writer->attached != NULL) memcpy(CMSG_DATA(&rights.header), writer->attached, sizeof(int));

  while (message.msg_iovlen > 0 && !writer->failed) {
    message.msg_controllen = writer->attached != NULL ? sizeof rights : 0;
    long sent = syscall(SYS_sendmsg, writer->channel, &message, MSG_NOSIGNAL);
    writer->failed = sent < 0 && errno != EINTR;
    if (sent < 0) continue;
    writer->attached = NULL;
    for (; message.msg_iovlen > 0 && (size_t)sent >= message.msg_iov->iov_len; --message.msg_iovlen) {
      sent -= (long)(message.msg_iov++)->iov_len;
    }
    if (sent == 0) continue;
    message.msg_iov->iov_base = (char*)message.msg_iov->iov_base + sent;
    message.msg_iov->iov_len -= sent;
  }
  writer->count = 0;
}

static void append(struct Writer* writer, const void* bytes, size_t size) {
  struct iovec* last = writer->count > 0 ? &writer->parts[writer->count - 1] : NULL;
  if (last != NULL && (char*)last->iov_base + last->iov_len == bytes) {
    last->iov_len += size;
    return;
  }
  if (writer->count == sizeof writer->parts / sizeof *writer->parts) flush(writer);
  writer->parts[writer->count++] = (struct iovec){(void*)bytes, size};
}

static bool send_request(int channel, struct ShimCall* call) {
  struct stat status;
  if (TEMP_FAILURE_RETRY(syscall(SYS_connect, channel, &supervisor, sizeof supervisor)) != 0 ||
      syscall(SYS_fstat, channel, &status) != 0) {
    return false;
  }
  struct ShimRequest* request = &call->request;
  memcpy(request->token, own_token, sizeof own_token);
  request->channel = channel;
  request->channel_inode = status.st_ino;
  request->thread = (int32_t)syscall(SYS_gettid);
  request->size = call->size;
  for (size_t list = 0; list < 2; ++list) {
    for (char* const* text = call->lists[list]; text != NULL && *text != NULL; ++text) {
      request->size += strlen(*text) + 1;
      request->argument_count += list == 0;
    }
  }

  struct Writer writer = {.channel = channel, .attached = call->attached};
  append(&writer, request, sizeof *request);
  append(&writer, call->bytes, call->size);
  for (size_t list = 0; list < 2; ++list) {
    for (char* const* text = call->lists[list]; text != NULL && *text != NULL; ++text) {
      append(&writer, *text, strlen(*text) + 1);
    }
  }
  flush(&writer);
  return !writer.failed;
}

static bool receive(int channel, void* into, size_t size, bool interruptible) {
  for (size_t done = 0; done < size;) {
    const long count = syscall(SYS_read, channel, (char*)into + done, size - done);
    if (count == 0) errno = ECONNRESET;
    if (count <= 0 && (errno != EINTR || interruptible)) return false;
    if (count > 0) done += count;
  }
  return true;
}

static const uint64_t ending_signals =
    1U << (SIGHUP - 1) | 1U << (SIGINT - 1) | 1U << (SIGQUIT - 1) | 1U << (SIGTERM - 1);

// Gives the mask as it was.
static uint64_t change_mask(int how, uint64_t signals) {
  uint64_t before = 0;
  syscall(SYS_rt_sigprocmask, how, &signals, &before, sizeof before);
  return before;
}

// Takes turns at looking for the reply and for a signal: with both there at once, gVisor's ppoll runs the
// handler and reports only the reply.
static long await_first_reply(struct pollfd* entry, const uint64_t* blocked) {
  const uint64_t all = UINT64_MAX;
  for (;;) {
    long ready = syscall(SYS_ppoll, entry, 1, &(struct timespec){0, 50000000}, &all, sizeof all);
    if (ready == 0) ready = syscall(SYS_ppoll, NULL, 0, &(struct timespec){0, 1000000}, blocked, sizeof all);
    if (ready != 0) return ready;
  }
}

// A signal that is meant to end a program ends the wait, but only of a call that is parked: no caller expects
// EINTR of an exec or a look-up. Other signals are put off until the answer.
static bool await_reply(int channel, uint64_t callers_mask, struct ShimReply* reply) {
  const uint64_t blocked = callers_mask | ~ending_signals;
  struct pollfd entry = {.fd = channel, .events = POLLIN};
  for (bool parked = false, interruptible = false, signalled = false; !(parked && signalled);) {
    if (!interruptible && (parked ? syscall(SYS_ppoll, &entry, 1, NULL, &blocked, sizeof blocked)
                                  : await_first_reply(&entry, &blocked)) <= 0) {
      if (errno != EINTR) return false;
      signalled = true;
      continue;
    }
    if (interruptible) change_mask(SIG_SETMASK, callers_mask);
    if (!receive(channel, reply, sizeof *reply, interruptible)) return false;
    if (interruptible) change_mask(SIG_BLOCK, ending_signals);
    interruptible = reply->outcome == shim_interruptible;
    parked = interruptible || reply->outcome == shim_parked;
    if (!parked) return true;
  }
  errno = EINTR;
  return false;
}

static long fail_with_line(int error, const char* line, size_t size) {
  if (size > 0) syscall(SYS_write, STDERR_FILENO, line, size);
  errno = error;
  return error == 0 ? 0 : -1;
}

static long fail_unanswered(int cause) {
  static const char no_descriptor[] = "execgate: denied: no descriptor is free to ask the supervisor with\n";
  static const char unreachable[] = "execgate: denied: the supervisor cannot be reached\n";
  if (cause == EINTR || cause == EFAULT) return fail_with_line(cause, NULL, 0);
  if (cause == EMFILE || cause == ENFILE)
    return fail_with_line(cause, no_descriptor, sizeof no_descriptor - 1);
  return fail_with_line(EPERM, unreachable, sizeof unreachable - 1);
}

// The supervisor finds the caller's folder in /proc. A change of user closes that, and gVisor opens it only
// to ancestors, which an orphan loses.
static void stay_readable(void) {
  if (syscall(SYS_prctl, PR_GET_DUMPABLE, 0L, 0L, 0L, 0L) != 1)
    syscall(SYS_prctl, PR_SET_DUMPABLE, 1L, 0L, 0L, 0L);
  if (supervisor_pid != 0) syscall(SYS_prctl, PR_SET_PTRACER, supervisor_pid, 0L, 0L, 0L);
}

static enum ShimObstacle obstacle_to_loading(void) {
  if (getuid() != geteuid() || getgid() != getegid()) return shim_ids_differ;
  char library[sizeof supervisor.sun_path + sizeof SHIM_LIBRARY_SUFFIX];
  const size_t length = strlen(supervisor.sun_path);
  memcpy(library, supervisor.sun_path, length);
  memcpy(library + length, SHIM_LIBRARY_SUFFIX, sizeof SHIM_LIBRARY_SUFFIX);
  // The first goes without the capabilities that an exec drops, and only the second heeds Landlock.
  if (syscall(SYS_faccessat, AT_FDCWD, library, R_OK) != 0) return shim_library_unreadable;
  const long file = syscall(SYS_openat, AT_FDCWD, library, O_RDONLY | O_CLOEXEC);
  if (file < 0) return shim_library_unreadable;
  syscall(SYS_close, file);
  return shim_no_obstacle;
}

long shim_ask(struct ShimCall* call) {
  const int errno_before = errno;
  // Another library's constructor may have run before the shim's.
  if (supervisor.sun_family != AF_UNIX) shim_start(shim_variable(SHIM_VARIABLE));
  stay_readable();
  if (call->request.kind == shim_exec) call->request.obstacle = obstacle_to_loading();

  const int channel = (int)syscall(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (channel < 0) return fail_unanswered(errno);
  struct ShimReply reply = {0};
  // Kept for the wait, or one could be handled unnoticed just before it.
  const uint64_t mask = change_mask(SIG_BLOCK, ending_signals);
  bool answered = send_request(channel, call) && await_reply(channel, mask, &reply);
  char* payload = alloca(answered ? reply.size + 1 : 1);
  answered = answered && receive(channel, payload, reply.size, false);
  const int cause = errno;
  syscall(SYS_close, channel);
  change_mask(SIG_SETMASK, mask);
  if (!answered) return fail_unanswered(cause);

  payload[reply.size] = '\0';
  errno = errno_before;
  if (reply.outcome == shim_proceed) return call->proceed(call->context, payload, reply.size);
  return fail_with_line(reply.error, payload, reply.size);
}
