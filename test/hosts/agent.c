// A stand-in for ssh among the test hosts: it takes ssh's command line, enters the host's namespaces and runs the
// command there. It is part of every benchmark's floor, so it is one static program that only calls exec.
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ssh_failure = 255, max_variables = 32 };

// Returns the index of the first word after the options that follow argv[0]. Only -n has an effect.
static int skip_options(int argc, char** argv) {
  optind = 0;
  for (int letter;
       (letter = getopt(argc, argv, "+46AaCfGgKkMNnqsTtVvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:p:Q:R:S:W:w:")) != -1;) {
    if (letter == '?') exit(ssh_failure);
    if (letter == 'n' && !freopen("/dev/null", "r", stdin)) err(ssh_failure, "/dev/null");
  }
  return optind;
}

static int open_host(const char* destination) {
  const char* at = strrchr(destination, '@');
  const char* name = at ? at + 1 : destination;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "/run/cluster/hosts/%s/process", name);
  const int process = strchr(name, '/') ? -1 : open(path, O_PATH | O_CLOEXEC);
  if (process < 0) errx(ssh_failure, "Could not resolve hostname %s: Name or service not known", name);
  return process;
}

static void enter(int process) {
  static const char* const namespaces[] = {"ns/net", "ns/uts", "ns/mnt"};
  for (size_t i = 0; i < sizeof namespaces / sizeof *namespaces; ++i)
    if (setns(openat(process, namespaces[i], O_RDONLY | O_CLOEXEC), 0) != 0)
      err(ssh_failure, "cannot enter the host's %s", namespaces[i]);
}

// A login gets the environment of the process that holds the host open.
static char** login_environment(int process) {
  static char text[8192];
  static char* variables[max_variables + 1];
  const ssize_t size = read(openat(process, "environ", O_RDONLY | O_CLOEXEC), text, sizeof text - 1);
  int count = 0;
  for (char* next = text; next < text + size && count < max_variables; next += strlen(next) + 1)
    variables[count++] = next;
  return variables;
}

static char* join(char** words) {
  char* command = NULL;
  size_t size = 0;
  FILE* stream = open_memstream(&command, &size);
  for (char** word = words; *word; ++word) fprintf(stream, "%s%s", word == words ? "" : " ", *word);
  fclose(stream);
  return command;
}

int main(int argc, char** argv) {
  const int host = skip_options(argc, argv);
  if (host >= argc) errx(ssh_failure, "usage: ssh [OPTIONS] HOST [COMMAND]");
  // Like ssh, take further options after the host unless `--` came before it.
  const int command = host + (strcmp(argv[host - 1], "--") == 0 ? 1 : skip_options(argc - host, argv + host));

  const int process = open_host(argv[host]);
  environ = login_environment(process);
  enter(process);
  const char* home = getenv("HOME");
  if (!home || chdir(home) != 0) err(ssh_failure, "cannot enter the home folder");
  close_range(STDERR_FILENO + 1, UINT_MAX, 0);
  if (command < argc)
    execl("/bin/sh", "sh", "-c", join(argv + command), NULL);
  else
    execl("/bin/sh", "sh", NULL);
  err(ssh_failure, "/bin/sh");
}
