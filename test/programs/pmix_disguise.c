// A library to preload. It makes libpmix seem to be of release 9, both to its host and in its greeting as a client.
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

const char* PMIx_Get_version(void) { return "OpenPMIx 9.0.0"; }

// A greeting ends with the release, the dialect, a byte for the type of buffer, and the store.
ssize_t send(int socket, const void* data, size_t size, int flags) {
  static const char ending[] = "\0v41\0\1hash";
  char* copy = memcpy(malloc(size + 1), data, size);
  if (size > 32 && memcmp(copy + size - sizeof ending, ending, sizeof ending) == 0) {
    char* digit = copy + size - sizeof ending - 1;
    while (digit[-1] >= '.') --digit;
    *digit = '9';
  }
  const ssize_t sent = sendto(socket, copy, size, flags, NULL, 0);
  free(copy);
  return sent;
}
