// Usage: pmi2_calls STEP...
// A client of libpmi2. Each step is a word and its arguments, and prints "WORD failed" if its call does. In arguments
// "%" stands for the rank. "on RANK" has the next step taken by that rank alone.
#include <slurm/pmi2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, size, program, spawned;
/// What a step has to print.
static char value[PMI2_MAX_VALLEN + 1];

static int number(const char* text) { return (int)strtol(text, NULL, 10); }

static int who(char** words) {
  (void)words;
  snprintf(value, sizeof value, "%d of %d, program %d, spawned %d", rank, size, program, spawned);
  return 0;
}

static int job_id(char** words) {
  (void)words;
  return PMI2_Job_GetId(value, sizeof value);
}

static int put(char** words) { return PMI2_KVS_Put(words[0], words[1]); }

static int fence(char** words) {
  (void)words;
  return PMI2_KVS_Fence();
}

static int get_of(char** words) {
  int length;
  return PMI2_KVS_Get(words[0], PMI2_ID_NULL, words[1], value, sizeof value, &length);
}

static int get(char** words) { return get_of((char*[]){NULL, words[0]}); }

static int job_attribute(char** words) {
  int found = 0;
  return PMI2_Info_GetJobAttr(words[0], value, sizeof value, &found) || !found;
}

static int node_attribute(const char* key, int waits) {
  int found = 0;
  return PMI2_Info_GetNodeAttr(key, value, sizeof value, &found, waits) || !found;
}

static int node_put(char** words) { return PMI2_Info_PutNodeAttr(words[0], words[1]); }
static int node_get(char** words) { return node_attribute(words[0], 0); }
static int node_wait(char** words) { return node_attribute(words[0], 1); }
static int publish(char** words) { return PMI2_Nameserv_publish(words[0], NULL, words[1]); }
static int unpublish(char** words) { return PMI2_Nameserv_unpublish(words[0], NULL); }
static int lookup(char** words) { return PMI2_Nameserv_lookup(words[0], NULL, value, sizeof value); }

/// Runs the two shell commands as programs of 1 and 2 ranks, the second in "/", and hands down the key "gift".
static int spawn(char** words) {
  const char *first[] = {"-c", words[0]}, *second[] = {"-c", words[1]};
  const MPID_Info directory = {.key = "wdir", .value = "/"}, gift = {.key = "gift", .value = "a;b"};
  int errors[3];
  return PMI2_Job_Spawn(2, (const char*[]){"sh", "sh"}, (int[]){2, 2}, (const char**[]){first, second}, (int[]){1, 2},
                        (int[]){0, 1}, (const MPID_Info*[]){NULL, &directory}, 1, (const MPID_Info*[]){&gift}, value,
                        sizeof value, errors);
}

static int spawn_one(char** words) {
  int error;
  return PMI2_Job_Spawn(1, (const char*[]){words[0]}, (int[]){0}, (const char**[]){NULL}, (int[]){1}, NULL, NULL, 0,
                        NULL, NULL, 0, &error);
}

static int connect_to(char** words) { return PMI2_Job_Connect(words[0], NULL); }

static int ring(char** words) {
  int position, count;
  return PMIX_Ring(words[0], &position, &count, value, value, sizeof value);
}

static int abort_job(char** words) { return PMI2_Abort(1, words[0]); }
static int leave(char** words) { exit(number(words[0])); }

static const struct Step {
  const char* word;
  int argument_count;
  int (*take)(char**);
} steps[] = {{"who", 0, who},
             {"job-id", 0, job_id},
             {"put", 2, put},
             {"fence", 0, fence},
             {"get", 1, get},
             {"get-of", 2, get_of},
             {"job-attribute", 1, job_attribute},
             {"node-put", 2, node_put},
             {"node-get", 1, node_get},
             {"node-wait", 1, node_wait},
             {"publish", 2, publish},
             {"unpublish", 1, unpublish},
             {"lookup", 1, lookup},
             {"spawn", 2, spawn},
             {"spawn-one", 1, spawn_one},
             {"connect", 1, connect_to},
             {"ring", 1, ring},
             {"abort", 1, abort_job},
             {"exit", 1, leave}};

static const struct Step* step_named(const char* word) {
  for (size_t index = 0; index < sizeof steps / sizeof *steps; ++index) {
    if (strcmp(steps[index].word, word) == 0) return &steps[index];
  }
  exit(2);
}

static void take(const struct Step* step, char** words) {
  for (int index = 0; index < step->argument_count; ++index) {
    char* mark = strchr(words[index], '%');
    if (mark) *mark = (char)('0' + rank);
  }
  value[0] = '\0';
  if (step->take(words) != 0) strcpy(value, "failed");
  if (value[0] != '\0') printf("%s %s\n", step->word, value);
  fflush(stdout);
}

int main(int argc, char** argv) {
  if (PMI2_Init(&spawned, &size, &rank, &program) != PMI2_SUCCESS) return 3;
  for (char** word = argv + 1; word < argv + argc;) {
    const int is_limited = strcmp(*word, "on") == 0, is_mine = !is_limited || number(word[1]) == rank;
    if (is_limited) word += 2;
    const struct Step* step = step_named(*word++);
    if (is_mine) take(step, word);
    word += step->argument_count;
  }
  return PMI2_Finalize();
}
