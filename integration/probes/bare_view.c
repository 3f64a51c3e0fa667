// The kernel's floor for a private view: makes the namespaces and mounts that bubblewrap's options of the
// same names describe, as one process that does nothing else. usage: bare_view [OPTION...] -- PROGRAM
// [ARGUMENT...]
#include <err.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void need(long result, const char* what) {
  if (result < 0) err(2, "%s", what);
}

static void map_id(const char* file, unsigned id) {
  need(dprintf(open(file, O_WRONLY | O_CLOEXEC), "%u %u 1", id, id), file);
}

// The new root is the current folder.
static const char* make_folder(char* path) {
  for (char* slash = path; (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
    *slash = '\0';
    mkdir(path + 1, 0755);
  }
  mkdir(path + 1, 0755);
  return path + 1;
}

static void bind_mount(const char* source, const char* target, unsigned attributes) {
  const int tree = open_tree(AT_FDCWD, source, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
  if (tree < 0) return;
  struct mount_attr change = {.attr_set = attributes};
  need(mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change), source);
  need(move_mount(tree, "", AT_FDCWD, target, MOVE_MOUNT_F_EMPTY_PATH), target);
}

static void add_devices(void) {
  const char* const devices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                 "/dev/random", "/dev/urandom", "/dev/tty"};
  need(mkdir("dev", 0755) | mkdir("dev/pts", 0755) | mount("", "dev/pts", "devpts", 0, ""), "/dev");
  for (size_t i = 0; i < sizeof devices / sizeof *devices; ++i) {
    need(mknod(devices[i] + 1, S_IFREG, 0), devices[i]);
    bind_mount(devices[i], devices[i] + 1, 0);
  }
}

// Gives the number of words that it has used.
static int follow_option(char** words) {
  if (strcmp(words[0], "--dev") == 0) return add_devices(), 2;
  if (strcmp(words[0], "--proc") == 0 || strcmp(words[0], "--tmpfs") == 0)
    return need(mount("", make_folder(words[1]), words[0] + 2, 0, ""), words[1]), 2;
  if (strcmp(words[0], "--symlink") == 0) return need(symlink(words[1], words[2] + 1), words[2]), 3;
  if (strstr(words[0], "bind") == NULL) return 1;
  bind_mount(words[1], make_folder(words[2]), strcmp(words[0], "--bind") == 0 ? 0 : MOUNT_ATTR_RDONLY);
  return 3;
}

int main(int argc, char** argv) {
  const unsigned user = geteuid();
  const unsigned group = getegid();
  char folder[4096];
  if (argc < 3 || getcwd(folder, sizeof folder) == NULL) return 2;
  const long init =
      syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWNET | SIGCHLD,
              0, 0, 0, 0);
  int status = 1;
  if (init != 0) return init < 0 || wait(&status) < 0 || status != 0;

  need(write(open("/proc/self/setgroups", O_WRONLY | O_CLOEXEC), "deny", 4), "setgroups");
  map_id("/proc/self/uid_map", user);
  map_id("/proc/self/gid_map", group);
  const struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
  need(ioctl(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), SIOCSIFFLAGS, &loopback), "loopback");
  need(mount("", "/tmp", "tmpfs", 0, ""), "the root");
  need(chdir("/tmp"), "the root");
  char** word = argv + 1;
  while (strcmp(*word, "--") != 0) word += follow_option(word);
  need(syscall(SYS_pivot_root, ".", "."), "pivot_root");
  need(umount2(".", MNT_DETACH), "the old root");
  need(chdir(folder), folder);
  execvp(word[1], word + 1);
  err(2, "%s", word[1]);
}
