/* A rank that needs no library, and so starts quickly under emulation.
 *   lone_rank hold N   fills N MiB, says so, and exits
 *   lone_rank keep N   the same, but then sleeps
 *   lone_rank sleep    prints "ready" and its pid, and sleeps
 *   lone_rank abort    aborts
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* In one call, so that the program needs none of its own pages, which the kernel takes away before it kills. */
static void fill(long mebibytes) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_POPULATE;
  if (mmap(NULL, (size_t)mebibytes << 20, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) abort();
  printf("holds %ld\n", mebibytes);
}

__attribute__((noinline)) static void rest(void) {
  printf("ready %d\n", getpid());
  (void)fflush(stdout);
  sleep(1000);
}

int main(int count, char** words) {
  if (strcmp(words[1], "abort") == 0) abort();
  if (count > 2) fill(strtol(words[2], NULL, 10));
  if (strcmp(words[1], "hold") != 0) rest();
  return 0;
}
