// connect_race MODE TRIES GOOD BAD: connects to GOOD while a second thread tries to make that BAD.
// Prints how many tries reached each. The servers tell themselves apart by their first byte, G or B.
//   address  GOOD and BAD are ports on 127.0.0.1; the address in memory is rewritten
//   path     they are Unix sockets; the path in memory is rewritten
//   link     they are Unix sockets; a symbolic link is swapped
//   dup      GOOD is a Unix socket and BAD a port; the descriptor is replaced, with the address
#include <arpa/inet.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

union address {
  struct sockaddr any;
  struct sockaddr_in inet;
  struct sockaddr_un local;
};

enum { racing_fd = 50 };
static const char* mode;
static char** places;
static union address choices[2], shared;
static atomic_int sockets[2] = {-1, -1};

static union address address_of(const char* place) {
  union address address = {0};
  if (place[0] == '/' || place[0] == '.') {
    address.local.sun_family = AF_UNIX;
    strncpy(address.local.sun_path, place, sizeof address.local.sun_path - 1);
  } else {
    address.inet =
        (struct sockaddr_in){AF_INET, htons(strtol(place, NULL, 10)), {htonl(INADDR_LOOPBACK)}, {0}};
  }
  return address;
}

static void* flip(void* unused) {
  unlink("next");  // an earlier run may have ended between the two steps
  for (unsigned turn = 0;; turn ^= 1) {
    if (strcmp(mode, "link") == 0) {
      if (symlink(places[turn], "next") == 0) rename("next", "link");
    } else {
      if (strcmp(mode, "dup") == 0) dup2(sockets[turn], racing_fd);
      shared = choices[turn];
    }
    // Waking often also preempts the other thread where there is only one free core.
    nanosleep(&(struct timespec){0, 1000}, NULL);
  }
  return unused;
}

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  mode = argv[1];
  places = argv + 3;
  for (int i = 0; i < 2; ++i) choices[i] = address_of(places[i]);
  shared = strcmp(mode, "link") == 0 ? address_of("./link") : choices[0];
  const int count = strcmp(mode, "dup") == 0 ? 2 : 1;
  pthread_t thread;
  pthread_create(&thread, NULL, flip, NULL);

  int good = 0, bad = 0;
  for (long tries = strtol(argv[2], NULL, 10); tries > 0; --tries) {
    for (int i = 0; i < count; ++i) sockets[i] = socket(choices[i].any.sa_family, SOCK_STREAM, 0);
    if (count == 2) dup2(sockets[0], racing_fd);
    const int connected = connect(count == 2 ? racing_fd : sockets[0], &shared.any, sizeof shared.local) == 0;
    for (int i = 0; i < count; ++i) {
      char byte = 0;
      if (connected && read(sockets[i], &byte, 1) == 1) ++*(byte == 'G' ? &good : &bad);
      close(atomic_exchange(&sockets[i], -1));
    }
  }
  printf("%d %d\n", good, bad);
  return 0;
}
