// The kernel's floor for a verified and audited exec: makes the system calls that this takes, and judges
// nothing. With --opens, also for an open that is done in the caller's stead. With --landlock, also for one
// that Landlock allows.
// usage: bare_gate [--opens | --landlock] PROGRAM [ARGUMENT...]
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static union {
  char text[4096];
  unsigned long words[2];
} buffer;

static void read_memory(pid_t process, unsigned long address, size_t size) {
  process_vm_readv(process, &(struct iovec){&buffer, size}, 1, &(struct iovec){(void*)address, size}, 1, 0);
}

static const char* entry_of(pid_t process, const char* name) {
  static char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", process, name);
  return path;
}

static void open_for(int listener, struct seccomp_notif call) {
  read_memory((pid_t)call.pid, call.data.args[1], 256);
  char entry[32] = "cwd";
  if ((int)call.data.args[0] != AT_FDCWD) snprintf(entry, sizeof entry, "fd/%d", (int)call.data.args[0]);
  const int folder = open(entry_of((pid_t)call.pid, entry), O_PATH);
  const int file = openat(folder, buffer.text, (int)call.data.args[2], (mode_t)call.data.args[3]);
  if (file < 0) {
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &(struct seccomp_notif_resp){.id = call.id, .error = -errno});
  } else {
    ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD,
          &(struct seccomp_notif_addfd){.id = call.id, .flags = SECCOMP_ADDFD_FLAG_SEND, .srcfd = file});
    close(file);
  }
  close(folder);
}

static void serve(int listener, int log) {
  struct seccomp_notif call = {0};
  if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return;
  if (call.data.nr == SYS_openat) return open_for(listener, call);
  const pid_t process = (pid_t)call.pid;
  read_memory(process, call.data.args[1], 256);
  read_memory(process, call.data.args[0], 256);
  struct stat status;
  if (stat(buffer.text, &status) == 0 && readlink(entry_of(process, "cwd"), buffer.text, sizeof buffer) > 0 &&
      write(log, &buffer, 256) > 0 && ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call.id) == 0) {
    ptrace(PTRACE_SEIZE, process, 0, PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL);
  }
  ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
        &(struct seccomp_notif_resp){.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
}

static void after_exec(pid_t process) {
  struct stat status;
  stat(entry_of(process, "exe"), &status);
  struct __ptrace_syscall_info stop;
  ptrace(PTRACE_GET_SYSCALL_INFO, process, sizeof stop, &stop);
  read_memory(process, stop.stack_pointer, 256);
  read_memory(process, buffer.words[1], 128);
  ptrace(PTRACE_DETACH, process, 0, 0);
}

static int trap_calls(bool opens) {
  struct sock_filter program[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_execve, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ, opens ? SYS_openat : SYS_execve, 0, 1),
      BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  const int listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                                    &(struct sock_fprog){5, program});
  ioctl(listener, _IOW('!', 4, __u64), 1);  // SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP
  return listener;
}

static bool enter_landlock(void) {
  const __u64 rights = (LANDLOCK_ACCESS_FS_REFER << 1U) - 1;
  const long rules = syscall(SYS_landlock_create_ruleset, &rights, sizeof rights, 0);
  const char* granted[] = {".", "/"};
  for (size_t i = 0; i < 2; ++i) {
    const struct landlock_path_beneath_attr rule = {rights, open(granted[i], O_PATH | O_CLOEXEC)};
    if (syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0) return false;
  }
  return syscall(SYS_landlock_restrict_self, rules, 0) == 0;
}

int main(int argc, char** argv) {
  sigset_t child_changed;
  sigemptyset(&child_changed);
  sigaddset(&child_changed, SIGCHLD);
  sigprocmask(SIG_BLOCK, &child_changed, NULL);
  const bool opens = argc > 1 && strcmp(argv[1], "--opens") == 0;
  const bool landlock = argc > 1 && strcmp(argv[1], "--landlock") == 0;
  char** command = argv + (opens || landlock ? 2 : 1);
  if (*command == NULL) return 2;
  // The child shares this process's descriptors, and so its listener, until its exec.
  const int log = open(".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
  int ready[2];
  if (pipe2(ready, O_CLOEXEC) != 0) return 2;
  const pid_t root = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
  if (root == 0) {
    const int listener = trap_calls(opens);
    sigprocmask(SIG_UNBLOCK, &child_changed, NULL);
    _exit(write(ready[1], &listener, sizeof listener) < 0 || (landlock && !enter_landlock()) ||
          execvp(command[0], command));
  }
  struct pollfd waits[] = {{-1, POLLIN, 0}, {signalfd(-1, &child_changed, SFD_CLOEXEC), POLLIN, 0}};
  if (read(ready[0], &waits[0].fd, sizeof(int)) < 0 || waits[0].fd < 0) return 2;
  while (poll(waits, 2, -1) > 0) {
    if (waits[0].revents != 0) serve(waits[0].fd, log);
    if (waits[1].revents == 0 || read(waits[1].fd, &buffer, sizeof buffer) < 0) continue;
    int status = 0;
    for (pid_t process = 0; (process = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
      if (WIFSTOPPED(status)) after_exec(process);
      if (!WIFSTOPPED(status) && process == root) return status != 0;
    }
  }
  return 2;
}
