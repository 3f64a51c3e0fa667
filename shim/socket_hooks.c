#include <dlfcn.h>
#include <errno.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/client.h"

// musl's sendmsg() tidies its header for the kernel. Only an old glibc lacks dlsym(), and it tidies nothing.
#pragma weak dlsym
static ssize_t (*next_sendmsg)(int, const struct msghdr*, int);

__attribute__((constructor)) static void find_sendmsg(void) {
  if (dlsym != NULL) next_sendmsg = dlsym(RTLD_NEXT, "sendmsg");
}

static ssize_t send_message(int fd, const struct msghdr* message, int flags) {
  return next_sendmsg != NULL ? next_sendmsg(fd, message, flags) : syscall(SYS_sendmsg, fd, message, flags);
}

// Where the kernel has nothing to connect to, or will refuse the address by itself, there is nothing to ask.
static bool names_a_peer(const struct sockaddr* address, socklen_t size) {
  return address != NULL && size > sizeof address->sa_family && size <= sizeof(struct sockaddr_storage) &&
         (address->sa_family == AF_INET || address->sa_family == AF_INET6 || address->sa_family == AF_UNIX);
}

// Negative where `fd` is no socket.
static int option_of(int fd, int option) {
  int value = -1;
  socklen_t size = sizeof value;
  getsockopt(fd, SOL_SOCKET, option, &value, &size);
  return value;
}

struct SocketCall {
  int fd;
  struct msghdr message;  // for a connect, only its address
  int flags;
};

static struct msghdr redirected(const struct SocketCall* call, char* address, size_t size) {
  struct msghdr message = call->message;
  if (size > 0) {
    message.msg_name = address;
    message.msg_namelen = size;
  }
  return message;
}

static long do_connect(const void* context, char* address, size_t size) {
  const struct SocketCall* call = context;
  const struct msghdr message = redirected(call, address, size);
  return syscall(SYS_connect, call->fd, message.msg_name, message.msg_namelen);
}

static long do_send(const void* context, char* address, size_t size) {
  const struct SocketCall* call = context;
  const struct msghdr message = redirected(call, address, size);
  return send_message(call->fd, &message, call->flags);
}

static long ask_about(const struct SocketCall* call, int type, long (*proceed)(const void*, char*, size_t)) {
  const struct sockaddr* address = call->message.msg_name;
  const enum ShimKind kind = address->sa_family == AF_UNIX ? shim_connect_unix
                             : type == SOCK_STREAM         ? shim_connect_tcp
                                                           : shim_send_udp;
  return shim_ask(&(struct ShimCall){.request = {.kind = kind, .flags = type},
                                     .bytes = address,
                                     .size = call->message.msg_namelen,
                                     .attached = kind == shim_connect_tcp ? &call->fd : NULL,
                                     .proceed = proceed,
                                     .context = call});
}

SHIM_HOOK int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size) {
  const struct SocketCall call = {.fd = fd,
                                  .message = {.msg_name = (void*)address.__sockaddr__, .msg_namelen = size}};
  if (!names_a_peer(address.__sockaddr__, size)) return (int)do_connect(&call, NULL, 0);
  const int type = option_of(fd, SO_TYPE);
  return type < 0 ? -1 : (int)ask_about(&call, type, do_connect);
}

SHIM_HOOK ssize_t sendmsg(int fd, const struct msghdr* message, int flags) {
  // It would connect. Callers fall back on connect().
  if (flags & MSG_FASTOPEN) {
    errno = EOPNOTSUPP;
    return -1;
  }
  // The kernel cuts an address that is too long, and takes one with no family for IPv4.
  struct msghdr meant = *message;
  if (meant.msg_namelen > sizeof(struct sockaddr_storage))
    meant.msg_namelen = sizeof(struct sockaddr_storage);
  struct sockaddr_in v4;
  if (meant.msg_name != NULL && meant.msg_namelen >= sizeof v4) {
    memcpy(&v4, meant.msg_name, sizeof v4);
    if (v4.sin_family == AF_UNSPEC && option_of(fd, SO_DOMAIN) == AF_INET) {
      v4.sin_family = AF_INET;
      meant.msg_name = &v4;
      meant.msg_namelen = sizeof v4;
    }
  }
  if (!names_a_peer(meant.msg_name, meant.msg_namelen)) return send_message(fd, message, flags);
  const int type = option_of(fd, SO_TYPE);
  if (type == SOCK_STREAM) return send_message(fd, message, flags);
  return type < 0 ? -1 : ask_about(&(struct SocketCall){fd, meant, flags}, type, do_send);
}

SHIM_HOOK ssize_t sendto(int fd, const void* bytes, size_t size, int flags, __CONST_SOCKADDR_ARG address,
                         socklen_t address_size) {
  struct iovec part = {(void*)bytes, size};
  const struct msghdr message = {.msg_name = (void*)address.__sockaddr__,
                                 .msg_namelen = address_size,
                                 .msg_iov = &part,
                                 .msg_iovlen = 1};
  return sendmsg(fd, &message, flags);
}

SHIM_HOOK int sendmmsg(int fd, struct mmsghdr* messages, unsigned count, int flags) {
  for (unsigned done = 0; done < count; ++done) {
    const ssize_t sent = sendmsg(fd, &messages[done].msg_hdr, flags);
    if (sent < 0) return done > 0 ? (int)done : -1;
    messages[done].msg_len = sent;
  }
  return (int)count;
}
