// A library to preload. It makes libpmix seem to be of release 9, both to its host and in its greeting as a client.
#define _GNU_SOURCE  // NOLINT(*-reserved-identifier,cert-dcl*)
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

const char* PMIx_Get_version(void) { return "OpenPMIx 9.0.0"; }

// In a greeting the release comes just before the dialect.
// NOLINTNEXTLINE(*-parameter-name): those of the C library are reserved.
ssize_t send(int socket, const void* data, size_t size, int flags) {
  static const char dialect[] = "\0v41";
  char* copy = memcpy(malloc(size + 1), data, size);
  char* digit = memmem(copy, size, dialect, sizeof dialect);
  if (digit != NULL) {
    while (digit[-1] >= '.') --digit;
    *digit = '9';
  }
  const ssize_t sent = sendto(socket, copy, size, flags, NULL, 0);
  free(copy);
  return sent;
}
