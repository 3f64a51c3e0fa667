#pragma once

#include <netinet/in.h>

enum { shim_max_addresses = 32 };

struct ShimAddresses {
  size_t count;
  struct in6_addr list[shim_max_addresses];  // IPv4 in the mapped form
  uint32_t scope;
};

// The addresses of a name, or of an address written out. `flags` are those of getaddrinfo(), and so is the
// result. No query leaves the process: the supervisor answers under the policy.
int shim_look_up_host(const char* name, int family, int flags, struct ShimAddresses* found);

// Negative where the text is not a small decimal number. Not strtol(), whose symbol differs between
// libraries.
int shim_parse_number(const char* text);
