// The least that a daemon on each host can do for a PMIx barrier: no sealing, no failures, no other groups, no plugins.
//   barrier_floor HOST_OF_RANK_0 PROGRAM [ARG...]
// Muster starts it as the only rank of each host. It starts the program, answers its fences, which must be barriers of
// the whole job, and passes all else on to Muster. Each read is taken for one whole message.
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#define RANK_PORT "7001"
#define BARRIER_PORT "7002"
enum { most_hosts = 64, step_size = 64, fence_command = 3 };

static int poller, rank, size, program, server, peers[most_hosts];
static char success[18] = {[11] = 2, [16] = 2};  // a frame of two bytes, whose tag is that of the request

static int checked(int result) {
  if (result < 0) exit(1);
  return result;
}

static int watched(int socket) {
  checked(setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
  checked(epoll_ctl(poller, EPOLL_CTL_ADD, socket, &(struct epoll_event){EPOLLIN, {.fd = socket}}));
  return socket;
}

static struct addrinfo* address_of(const char* host, const char* port) {
  struct addrinfo *found, hints = {.ai_flags = AI_PASSIVE, .ai_family = AF_INET};
  if (getaddrinfo(host, port, &hints, &found) != 0) exit(1);
  return found;
}

static int listen_on(const char* port) {
  const struct addrinfo* address = address_of(NULL, port);
  const int listener = checked(socket(AF_INET, SOCK_STREAM, 0));
  checked(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)));
  checked(bind(listener, address->ai_addr, address->ai_addrlen));
  checked(listen(listener, most_hosts));
  return listener;
}

// The other end may not listen yet.
static int dial(const char* host, const char* port) {
  const struct addrinfo* address = address_of(host, port);
  for (int tries = 0; tries < 5000; ++tries, usleep(1000)) {
    const int connection = checked(socket(AF_INET, SOCK_STREAM, 0));
    if (connect(connection, address->ai_addr, address->ai_addrlen) == 0) return connection;
    close(connection);
  }
  exit(1);
}

static void meet_hosts(const char* leader) {
  if (rank != 0) {
    peers[0] = watched(dial(leader, BARRIER_PORT));
    return;
  }
  const int listener = listen_on(BARRIER_PORT);
  for (int peer = 1; peer < size; ++peer) peers[peer] = watched(checked(accept(listener, NULL, NULL)));
}

static void start_program(char** words) {
  server = watched(dial("127.0.0.1", strrchr(getenv("PMIX_SERVER_URI41"), ':') + 1));
  const int listener = listen_on(RANK_PORT);
  setenv("PMIX_SERVER_URI41", "muster-server.0;tcp4://127.0.0.1:" RANK_PORT, 1);
  if (checked(fork()) == 0) checked(execv(words[0], words));
  program = watched(checked(accept(listener, NULL, NULL)));
}

static void take_step(int from, const char* step) {
  static int arrived;
  if (rank != 0 && from == program) {
    checked(write(peers[0], step, step_size));
  } else if (rank != 0 || ++arrived % size == 0) {
    for (int peer = 1; rank == 0 && peer < size; ++peer) checked(write(peers[peer], step, step_size));
    checked(write(program, success, sizeof success));
  }
}

// Returns false when the program has finalized.
static int serve(int from) {
  static char message[1 << 16];
  const ssize_t length = read(from, message, sizeof message);
  if (length <= 0) {
    close(from);
    return from != program;
  }
  if (from == server || (from == program && message[17] != fence_command)) {
    checked(write(from == server ? program : server, message, length));
  } else {
    if (from == program) memcpy(success, message, 8);
    take_step(from, message);
  }
  return 1;
}

int main(int argc, char** argv) {
  if (argc < 3 || !getenv("MUSTER_RANK")) return 2;
  rank = (int)strtol(getenv("MUSTER_RANK"), NULL, 10);
  size = (int)strtol(getenv("MUSTER_SIZE"), NULL, 10);
  if (size > most_hosts) return 2;
  poller = checked(epoll_create1(0));
  meet_hosts(argv[1]);
  start_program(argv + 2);
  for (int serving = 1; serving;) {
    struct epoll_event ready[most_hosts];
    const int count = checked(epoll_wait(poller, ready, most_hosts, -1));
    for (int index = 0; index < count; ++index) serving &= serve(ready[index].data.fd);
  }
  int status;
  return wait(&status) < 0 || status != 0;
}
