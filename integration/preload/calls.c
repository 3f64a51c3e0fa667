// calls WAY ARG...: uses one function of the C library, and exits with the errno of its failure.
// Built against glibc and musl, dynamically, so that the shim can enter it.
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char* way;
static char* argv[3] = {"touch"};
static const char path[] = "/usr/bin/touch";

static int is(const char* name) {
  return strcmp(way, name) == 0;
}

static int status_of(pid_t child) {
  int status = 0;
  return waitpid(child, &status, 0) == child ? WEXITSTATUS(status) : 99;
}

static void exec_in_handler(int signal) {
  (void)signal;
  execve(path, argv, environ);
  _exit(errno);
}

static int exec_after_vfork(void) {
  // NOLINTBEGIN(bugprone-unsafe-functions,clang-analyzer-*)
  const pid_t child = vfork();
  if (child == 0) exec_in_handler(0);
  // NOLINTEND(bugprone-unsafe-functions,clang-analyzer-*)
  return status_of(child);
}

static int touch(void) {
  char line[256];
  snprintf(line, sizeof line, "touch %s", argv[1]);
  pid_t child = 0;
  if (is("execve")) execve(path, argv, environ);
  if (is("execv")) execv(path, argv);
  if (is("execvp")) execvp(argv[0], argv);
  if (is("execvpe")) execvpe(argv[0], argv, environ);
  if (is("execl")) execl(path, argv[0], argv[1], NULL);
  if (is("execlp")) execlp(argv[0], argv[0], argv[1], NULL);
  if (is("execle")) execle(path, argv[0], argv[1], NULL, environ);
  if (is("fexecve")) fexecve(open(path, O_RDONLY), argv, environ);
  if (is("clearenv") && clearenv() == 0) execl("/bin/sh", "sh", "-c", line, NULL);
  if (is("vfork")) return exec_after_vfork();
  if (is("handler")) {
    static char stack[16384];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = exec_in_handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
  }
  if (is("system")) return WEXITSTATUS(system(line));
  FILE* stream = is("popen") ? popen(line, "r") : NULL;
  if (stream != NULL) return WEXITSTATUS(pclose(stream));
  if (is("posix_spawn")) errno = posix_spawn(&child, path, NULL, NULL, argv, environ);
  if (is("posix_spawnp")) errno = posix_spawnp(&child, argv[0], NULL, NULL, argv, environ);
  return errno != 0 ? errno : status_of(child);
}

static int spawn_with_options(void) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, "sub");
  posix_spawn_file_actions_addopen(&actions, 7, "made", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, 7, 1);
  posix_spawn_file_actions_addclose(&actions, 7);
  posix_spawnattr_t attributes;
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  signal(SIGUSR1, SIG_IGN);
  signal(SIGUSR2, SIG_IGN);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
  pid_t child = 0;
  if (posix_spawn(&child, "./missing", &actions, NULL, argv, environ) != ENOENT) return 98;
  const int error = posix_spawn(&child, "./report", &actions, &attributes, argv, environ);
  posix_spawn_file_actions_destroy(&actions);
  return error != 0 ? error : status_of(child);
}

static void* use_pipes(void* failed) {
  for (int round = 0; round < 5; ++round) {
    char line[16] = "";
    FILE* in = popen("echo piped; exit 3", "r");
    FILE* out = popen("read line; exit $line", "w");
    if (in == NULL || out == NULL) abort();
    fputs("5\n", out);
    if (!fgets(line, sizeof line, in) || strcmp(line, "piped\n") != 0 || WEXITSTATUS(pclose(in)) != 3 ||
        WEXITSTATUS(pclose(out)) != 5 || WEXITSTATUS(system("exit 4")) != 4) {
      *(int*)failed = 1;
    }
  }
  return NULL;
}

static int use_pipes_in_threads(void) {
  int failed = 0;
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) pthread_create(&threads[i], NULL, use_pipes, &failed);
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
  return failed || signal(SIGINT, SIG_DFL) != SIG_DFL;
}

static int fetch(const char* host) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(80)};
  struct addrinfo* found = NULL;
  if (is("gethostbyname")) {
    const struct hostent* entry = gethostbyname(host);
    if (entry == NULL) return 97;
    memcpy(&address.sin_addr, entry->h_addr_list[0], sizeof address.sin_addr);
  } else {
    if (getaddrinfo(host, "80", &(struct addrinfo){.ai_family = AF_INET}, &found) != 0) return 97;
    memcpy(&address, found->ai_addr, sizeof address);
    freeaddrinfo(found);
  }
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  if (fd < 0 || connect(fd, (struct sockaddr*)&address, sizeof address) != 0) return errno;
  char text[512];
  send(fd, text, snprintf(text, sizeof text, "GET / HTTP/1.1\r\nHost: %s\r\n\r\n", host), 0);
  return write(1, text, read(fd, text, sizeof text)) <= 0;
}

// To port 123, with an address that is filled in carelessly.
static int send_datagram(const char* host) {
  union {
    struct sockaddr_in v4;
    char bytes[256];
  } address = {.v4 = {.sin_family = is("no-family") ? AF_UNSPEC : AF_INET, .sin_port = htons(123)}};
  inet_pton(AF_INET, host, &address.v4.sin_addr);
  const struct msghdr message = {.msg_name = &address,
                                 .msg_namelen = is("no-family") ? sizeof address.v4 : sizeof address,
                                 .msg_iov = &(struct iovec){(char*)way, strlen(way)},
                                 .msg_iovlen = 1};
  return sendmsg(socket(AF_INET, SOCK_DGRAM, 0), &message, 0) < 0 ? errno : 0;
}

int main(int count, char** words) {
  way = words[1];
  argv[1] = count > 2 ? words[2] : NULL;
  if (is("options")) return spawn_with_options();
  if (is("no-family") || is("long-address")) return send_datagram(argv[1]);
  if (is("pipes")) return use_pipes_in_threads();
  return is("getaddrinfo") || is("gethostbyname") ? fetch(argv[1]) : touch();
}
