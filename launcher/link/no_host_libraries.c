// The linker sends these calls here: static glibc would serve them by loading the host's shared libraries.
#include <errno.h>
#include <netdb.h>
#include <stddef.h>

int __wrap_getaddrinfo(void) {
  return EAI_FAIL;
}
void* __wrap_gethostbyname(void) {
  return NULL;
}
int __wrap_getservbyname_r(void) {
  return ENOENT;
}
int __wrap_getservbyport_r(void) {
  return ENOENT;
}
void* __wrap_dlopen(void) {
  return NULL;
}
