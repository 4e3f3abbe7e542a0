// The least that a launcher can do: start the processes and wait for them.
//   floor COUNT PROGRAM [ARG...]
//   floor -H AGENT HOST,HOST... COMMAND     runs `AGENT HOST COMMAND` for all hosts at once
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

extern char** environ;

static int start(char** words) {
  pid_t pid;
  return posix_spawnp(&pid, words[0], NULL, NULL, words, environ);
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  int failed = 0;
  if (argc == 5 && strcmp(argv[1], "-H") == 0) {
    for (char* host = strtok(argv[3], ","); host; host = strtok(NULL, ",")) {
      failed |= start((char*[]){argv[2], host, argv[4], NULL});
    }
  } else {
    for (int left = (int)strtol(argv[1], NULL, 10); left > 0; --left) failed |= start(argv + 2);
  }
  for (int status; wait(&status) > 0;) failed |= status;
  return failed != 0;
}
