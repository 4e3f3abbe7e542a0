// The cheapest rank that stays: it prints an empty line and sleeps until it is killed, or for a quarter of an hour.
#include <unistd.h>

int main(void) {
  if (write(STDOUT_FILENO, "\n", 1) != 1) return 1;
  sleep(900);
}
