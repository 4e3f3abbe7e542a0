/* Usage: sleeper CALL. Prints "ready", waits in that system call, and prints what it has returned.
 *   epoll      for its standard input
 *   write      4 MiB to descriptor 3
 *   nanosleep  for ever, below a frame of 2 MiB
 *   signals    in no call: sends itself signals until the file "enough" exists, and prints how many it has missed
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

static char block[4 << 20];
static volatile sig_atomic_t handled;

static void count(int number) { handled += number == SIGUSR1; }

static long miss_signals(void) {
  (void)signal(SIGUSR1, count);
  long sent = 0;
  while (access("enough", F_OK) != 0) sent += raise(SIGUSR1) == 0;
  return sent - handled;
}

__attribute__((noinline)) static long under_large_frame(void) {
  volatile char large[2 << 20];
  large[0] = 0;
  const struct timespec long_time = {1000, 0};
  return nanosleep(&long_time, NULL) + large[0];
}

static long await_input(void) {
  const int watch = epoll_create1(0);
  struct epoll_event event = {.events = EPOLLIN};
  epoll_ctl(watch, EPOLL_CTL_ADD, STDIN_FILENO, &event);
  return epoll_wait(watch, &event, 1, -1);
}

int main(int word_count, char** words) {
  const char* call = words[word_count - 1];
  puts("ready");
  (void)fflush(stdout);
  long result = 0;
  if (strcmp(call, "epoll") == 0) result = await_input();
  if (strcmp(call, "write") == 0) result = write(3, block, sizeof block);
  if (strcmp(call, "nanosleep") == 0) result = under_large_frame();
  if (strcmp(call, "signals") == 0) result = miss_signals();
  printf("%s gave %ld\n", call, result < 0 ? -errno : result);
  return 0;
}
