// What the shim and the supervisor say to each other. Each call gets a connection of its own, and closing
// it withdraws the call. Both sides come from one binary, so the format has no version.
#pragma once

#include <stdint.h>

// The value is a token, which names the process's lineage; the supervisor's pid, where it does not adopt
// orphans; and the absolute path of its socket. The library's path is the socket's and a suffix.
#define SHIM_VARIABLE "EXECGATE_SHIM"
#define SHIM_PRELOAD_VARIABLE "LD_PRELOAD"
#define SHIM_LIBRARY_SUFFIX ".so"

enum { shim_token_size = 32 };

// What follows a request, and what follows a reply of shim_proceed.
enum ShimKind {
  // The path, the arguments and the environment, each ended by a zero. Reply: both variables, likewise.
  shim_exec,
  // An address, with the TCP socket attached. Reply: nothing.
  shim_connect_tcp,
  // An address. Reply: nothing.
  shim_connect_unix,
  // An address. Reply: the address to use.
  shim_send_udp,
  // A host name. Reply: its addresses, each as a struct in6_addr, with IPv4 in the mapped form.
  shim_look_up,
  shim_kinds,
};

// What in the caller's own state would make the loader pass over the library.
enum ShimObstacle { shim_no_obstacle, shim_ids_differ, shim_library_unreadable };

struct ShimRequest {
  char token[shim_token_size];
  uint64_t size;  // of what follows
  // By these three, the supervisor checks that a thread id means the same to it as to the caller.
  uint64_t channel_inode;
  int32_t channel;
  int32_t thread;
  uint32_t kind;
  int32_t flags;   // of an exec, or the type of a socket
  int32_t folder;  // this and the rest are for an exec
  uint32_t argument_count;
  uint64_t obstacle;
};

enum ShimOutcome {
  shim_proceed,        // the shim makes the call
  shim_done,           // the call ends with `error`, or succeeds; what follows is a line for stderr
  shim_parked,         // another reply will come, and a signal that ends programs may end the wait for it
  shim_interruptible,  // the same, and any signal may
};

struct ShimReply {
  uint32_t outcome;
  int32_t error;
  uint32_t size;  // of what follows
};
