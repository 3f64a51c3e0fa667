// Linked into a build with sanitizers. It takes nothing from the environment, since the relay has none.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

// LeakSanitizer would have to trace the process, which allows nobody to.
const char* __asan_default_options(void) {
  return "detect_leaks=0";
}
const char* __ubsan_default_options(void) {
  return "print_stacktrace=1";
}
const char* __tsan_default_options(void) {
  return "halt_on_error=1";
}

// Copies a report to the tests' file, so that none is lost in a stderr that nobody reads. The run time is in
// the middle of it, so this calls nothing that it intercepts.
__attribute__((no_sanitize("address", "thread", "undefined"))) void __sanitizer_on_print(const char* text) {
  const long file = syscall(SYS_openat, AT_FDCWD, "/run/sanitizer-reports", O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0) return;
  const volatile char* end = text;
  while (*end != '\0') ++end;
  syscall(SYS_write, file, text, end - text);
  syscall(SYS_close, file);
}

#ifdef __has_feature
#if __has_feature(thread_sanitizer)
// ThreadSanitizer's fork starts a thread in the child, which then cannot join a user namespace.
pid_t fork(void) {
  return _Fork();
}
// It takes every clone for a fork, and fails where the child shares its memory.
int __clone(int (*start)(void*), void* stack, int flags, void* argument, ...);
int clone(int (*start)(void*), void* stack, int flags, void* argument, ...) {
  return __clone(start, stack, flags, argument);
}
#endif
#endif
