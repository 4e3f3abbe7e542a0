// Makes the PMIx calls that its arguments name, in order, and prints what each returns.
//   get KEY RANK | put KEY VALUE | fence | collect (a fence with data)
//   publish NAME VALUE | offer NAME VALUE (gone once read) | unpublish NAME
//   lookup NAME | await NAME | jobs | table | local-table | log TEXT | abort CODE TEXT | spawn COUNT PROGRAM
//   hoard COUNT BYTES (publishes until one fails) | spawn-by MAPPING PROGRAM
//   family ROUNDS (spawns itself, and connects to each child) | child | wait-for FILE | touch FILE | sleep SECONDS
//   limit SECONDS (for later gets, fences and groups) | get-spawned KEY RANK (of the last spawn) | members SET
//   group NAME RANK,... | group-fence NAME | ungroup NAME | listen | notify job|family TEXT | hear
//   cleanup FILE | signal RANK NUMBER | kill RANK | allocate | query KEY
//   family-fence | family-group NAME (both with the last spawn) | outlive (waits until no other job is left)
#include <semaphore.h>
#include <unistd.h>

#include "pmix_client.h"

enum { event_code = PMIX_EXTERNAL_ERR_BASE - 7 };

static const char* self;
static int seconds;
static pmix_nspace_t spawned;

static int number_in(const char* word) { return (int)strtol(word, NULL, 10); }

static int report(const char* call, pmix_status_t status) {
  printf("%s %s", call, status == PMIX_SUCCESS ? "ok" : status == PMIX_ERR_TIMEOUT ? "timed out" : "failed");
  return status == PMIX_SUCCESS;
}

static pmix_info_t info_of(const char* key, const void* value, pmix_data_type_t type) {
  pmix_info_t info = {0};
  PMIx_Info_load(&info, key, value, type);
  return info;
}

static pmix_info_t time_limit(void) { return info_of(PMIX_TIMEOUT, &seconds, PMIX_INT); }
static void limit(char** words) { printf("limit %d", seconds = number_in(words[0])); }

static void get_of(const char* job, char** words) {
  pmix_proc_t owner = {.rank = strcmp(words[1], "*") == 0 ? PMIX_RANK_WILDCARD : (pmix_rank_t)number_in(words[1])};
  snprintf(owner.nspace, sizeof owner.nspace, "%s", job);
  const pmix_info_t info = time_limit();
  pmix_value_t* value;
  if (!report("get", PMIx_Get(&owner, words[0], &info, seconds > 0, &value))) return;
  if (value->type == PMIX_STRING) printf(" %s", value->data.string);
  if (value->type == PMIX_UINT32 || value->type == PMIX_PROC_RANK) printf(" %u", value->data.uint32);
  if (value->type == PMIX_UINT16) printf(" %u", value->data.uint16);
  if (value->type == PMIX_UINT64) printf(" %lu", (unsigned long)value->data.uint64);
  if (value->type == PMIX_DATA_ARRAY) printf(" [%zu]", value->data.darray->size);
}
static void get(char** words) { get_of(me.nspace, words); }
static void get_spawned(char** words) { get_of(spawned, words); }

static void put(char** words) {
  pmix_value_t value = {.type = PMIX_STRING, .data.string = words[1]};
  require(PMIx_Put(PMIX_GLOBAL, words[0], &value), "put");
  report("put", PMIx_Commit());
}

static void fence(char** words) {
  const pmix_info_t info = time_limit();
  report("fence", PMIx_Fence(NULL, 0, &info, seconds > 0));
}

static void collect(char** words) {
  const pmix_info_t info[] = {info_of(PMIX_COLLECT_DATA, &(bool){true}, PMIX_BOOL), time_limit()};
  report("collect", PMIx_Fence(NULL, 0, info, seconds > 0 ? 2 : 1));
}

static void group(char** words) {
  pmix_proc_t members[16];
  size_t size = 0, count = 0;
  for (char* rank = strtok(words[1], ","); rank; rank = strtok(NULL, ",")) members[size++] = peer(number_in(rank));
  const pmix_info_t info[] = {info_of(PMIX_GROUP_ASSIGN_CONTEXT_ID, &(bool){true}, PMIX_BOOL), time_limit()};
  pmix_info_t* results;
  if (!report("group", PMIx_Group_construct(words[0], members, size, info, seconds > 0 ? 2 : 1, &results, &count)))
    return;
  while (count-- > 0) {
    if (strcmp(results[count].key, PMIX_GROUP_CONTEXT_ID) == 0)
      printf(" %s %zu", words[0], results[count].value.data.size);
  }
}

static pmix_proc_t whole(const char* job) {
  pmix_proc_t all = {.rank = PMIX_RANK_WILDCARD};
  snprintf(all.nspace, sizeof all.nspace, "%s", job);
  return all;
}

static void group_fence(char** words) { report("fence", PMIx_Fence((pmix_proc_t[]){whole(words[0])}, 1, NULL, 0)); }

static void family_fence(char** words) {
  report("fence", PMIx_Fence((pmix_proc_t[]){whole(me.nspace), whole(spawned)}, 2, NULL, 0));
}

static void family_group(char** words) {
  pmix_proc_t members[] = {me, whole(spawned)};
  members[1].rank = 0;
  pmix_info_t* results;
  size_t count;
  report("group", PMIx_Group_construct(words[0], members, 2, NULL, 0, &results, &count));
}

static void ungroup(char** words) { report("ungroup", PMIx_Group_destruct(words[0], NULL, 0)); }

static sem_t events;
static char last_event[128];

static void on_event(size_t handler, pmix_status_t code, const pmix_proc_t* source, pmix_info_t* info, size_t count,
                     pmix_info_t* results, size_t result_count, pmix_event_notification_cbfunc_fn_t done,
                     void* context) {
  while (count-- > 0) {
    if (strcmp(info[count].key, "text") == 0)
      snprintf(last_event, sizeof last_event, "%s from %u", info[count].value.data.string, source->rank);
  }
  done(PMIX_EVENT_ACTION_COMPLETE, NULL, 0, NULL, NULL, context);
  sem_post(&events);
}

static void listen_for_events(char** words) {
  sem_init(&events, 0, 0);
  const int handler = PMIx_Register_event_handler(&(pmix_status_t){event_code}, 1, NULL, 0, on_event, NULL, NULL);
  report("listen", handler < 0 ? handler : PMIX_SUCCESS);
}

static void notify(char** words) {
  const pmix_info_t text = info_of("text", words[1], PMIX_STRING);
  const pmix_data_range_t range = strcmp(words[0], "job") == 0 ? PMIX_RANGE_NAMESPACE : PMIX_RANGE_SESSION;
  report("notify", PMIx_Notify_event(event_code, &me, range, &text, 1, NULL, NULL));
}

static void hear(char** words) {
  sem_wait(&events);
  printf("heard %s", last_event);
}

static void control(const char* call, const pmix_proc_t* target, pmix_info_t directive) {
  pmix_info_t* results;
  size_t count;
  const pmix_status_t status = PMIx_Job_control(target, target != NULL, &directive, 1, &results, &count);
  report(call, status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status);
}
static void cleanup(char** words) { control("cleanup", NULL, info_of(PMIX_REGISTER_CLEANUP, words[0], PMIX_STRING)); }

static void signal_rank(char** words) {
  const pmix_proc_t target = peer(number_in(words[0]));
  control("signal", &target, info_of(PMIX_JOB_CTRL_SIGNAL, &(int){number_in(words[1])}, PMIX_INT));
}

static void kill_rank(char** words) {
  const pmix_proc_t target = peer(number_in(words[0]));
  control("kill", &target, info_of(PMIX_JOB_CTRL_KILL, &(bool){true}, PMIX_BOOL));
}

static void allocate(char** words) {
  pmix_info_t nodes = info_of(PMIX_ALLOC_NUM_NODES, &(uint64_t){1}, PMIX_UINT64), *results;
  size_t count;
  report("allocate", PMIx_Allocation_request(PMIX_ALLOC_EXTEND, &nodes, 1, &results, &count));
}

static void publish_as(char** words, pmix_persistence_t persistence) {
  const pmix_info_t info[] = {info_of(words[0], words[1], PMIX_STRING),
                              info_of(PMIX_PERSISTENCE, &persistence, PMIX_PERSIST)};
  report("publish", PMIx_Publish(info, 2));
}
static void publish(char** words) { publish_as(words, PMIX_PERSIST_APP); }
static void offer(char** words) { publish_as(words, PMIX_PERSIST_FIRST_READ); }

static void hoard(char** words) {
  const size_t size = strtoul(words[1], NULL, 10);
  char name[32], *value = memset(calloc(size + 1, 1), 'x', size);
  int count = 0;
  for (pmix_status_t status = PMIX_SUCCESS; status == PMIX_SUCCESS && count < number_in(words[0]);) {
    snprintf(name, sizeof name, "hoard%d", count);
    pmix_info_t info = info_of(name, value, PMIX_STRING);
    status = PMIx_Publish(&info, 1);
    count += status == PMIX_SUCCESS;
    PMIX_INFO_DESTRUCT(&info);
  }
  free(value);
  printf("published %d", count);
}

static void unpublish(char** words) { report("unpublish", PMIx_Unpublish((char*[]){words[0], NULL}, NULL, 0)); }

static void look_up(const char* name, bool wait) {
  pmix_pdata_t entry = {0};
  snprintf(entry.key, sizeof entry.key, "%s", name);
  const pmix_info_t info = info_of(PMIX_WAIT, &wait, PMIX_BOOL);
  if (report("lookup", PMIx_Lookup(&entry, 1, &info, 1))) printf(" %s", entry.value.data.string);
}
static void lookup(char** words) { look_up(words[0], false); }
static void await(char** words) { look_up(words[0], true); }

static pmix_value_t* query_with(char* key, pmix_info_t qualifier) {
  pmix_info_t* answers;
  pmix_query_t question = {.keys = (char*[]){key, NULL}, .qualifiers = &qualifier, .nqual = 1};
  size_t count;
  return report("query", PMIx_Query_info(&question, 1, &answers, &count)) ? &answers->value : NULL;
}
static pmix_value_t* query(char* key) { return query_with(key, info_of(PMIX_NSPACE, me.nspace, PMIX_STRING)); }

static void query_text(char** words) {
  const pmix_value_t* value = query(words[0]);
  if (value) printf(" %s", value->data.string);
}

static void members(char** words) {
  const pmix_value_t* set = query_with(PMIX_QUERY_PSET_MEMBERSHIP, info_of(PMIX_PSET_NAME, words[0], PMIX_STRING));
  for (size_t index = 0; set && index < set->data.darray->size; ++index)
    printf(" %u", ((pmix_proc_t*)set->data.darray->array)[index].rank);
}

static void jobs(char** words) { query_text((char*[]){PMIX_QUERY_NAMESPACES}); }

static void outlive(char** words) {
  const pmix_info_t anew = info_of(PMIX_QUERY_REFRESH_CACHE, &(bool){true}, PMIX_BOOL);
  for (const pmix_value_t* all; (all = query_with(PMIX_QUERY_NAMESPACES, anew)) && strchr(all->data.string, ',');)
    usleep(20000);
}

static void print_table(const pmix_value_t* table) {
  for (size_t row = 0; table && row < table->data.darray->size; ++row) {
    const pmix_proc_info_t* rank = (pmix_proc_info_t*)table->data.darray->array + row;
    printf(" %u:%s:%s:%d", rank->proc.rank, rank->hostname, rank->executable_name, (int)rank->pid);
  }
}
static void table(char** words) { print_table(query(PMIX_QUERY_PROC_TABLE)); }
static void local_table(char** words) { print_table(query(PMIX_QUERY_LOCAL_PROC_TABLE)); }

static void log_text(char** words) {
  const pmix_info_t text = info_of(PMIX_LOG_STDERR, words[0], PMIX_STRING);
  report("log", PMIx_Log(&text, 1, NULL, 0));
}

static void abort_job(char** words) { report("abort", PMIx_Abort(number_in(words[0]), words[1], NULL, 0)); }

static pmix_status_t start(char** argv, int count, pmix_nspace_t name) {
  const pmix_app_t program = {.cmd = argv[0], .argv = argv, .maxprocs = count};
  return PMIx_Spawn(NULL, 0, &program, 1, name);
}

static void spawn(char** words) { report("spawn", start((char*[]){words[1], NULL}, number_in(words[0]), spawned)); }

static void spawn_by(char** words) {
  pmix_nspace_t name;
  const pmix_info_t mapping = info_of(PMIX_MAPBY, words[0], PMIX_STRING);
  const pmix_app_t program = {.cmd = words[1], .argv = (char*[]){words[1], NULL}, .maxprocs = 1};
  report("spawn", PMIx_Spawn(&mapping, 1, &program, 1, name));
}

static void meet(pmix_proc_t parent, pmix_proc_t offspring, const pmix_proc_t* other) {
  const pmix_proc_t both[] = {parent, offspring};
  pmix_value_t* value;
  require(PMIx_Connect(both, 2, NULL, 0), "connect");
  require(PMIx_Get(other, "name", NULL, 0, &value), "get");
  if (strcmp(value->data.string, other->nspace) != 0) require(PMIX_ERROR, "comparing the data");
  PMIX_VALUE_RELEASE(value);
  require(PMIx_Disconnect(both, 2, NULL, 0), "disconnect");
}

static void put_name(void) {
  pmix_value_t name = {.type = PMIX_STRING, .data.string = me.nspace};
  require(PMIx_Put(PMIX_GLOBAL, "name", &name), "put");
  require(PMIx_Commit(), "commit");
}

static void family(char** words) {
  put_name();
  for (int round = number_in(words[0]); round > 0; --round) {
    pmix_proc_t offspring = {.rank = 0};
    require(start((char*[]){(char*)self, "child", NULL}, 1, offspring.nspace), "spawn");
    meet(me, offspring, &offspring);
  }
  printf("family ok");
}

static void child(char** words) {
  pmix_value_t* parent;
  require(PMIx_Get(&me, PMIX_PARENT_ID, NULL, 0, &parent), "getting the parent");
  put_name();
  meet(*parent->data.proc, me, parent->data.proc);
  printf("child ok");
}

static void wait_for(char** words) {
  printf("waiting\n");
  fflush(stdout);
  while (access(words[0], F_OK) != 0) usleep(20000);
  printf("resumed");
}

static void touch(char** words) { report("touch", fclose(fopen(words[0], "w"))); }
static void pause_for(char** words) { report("sleep", (int)sleep(number_in(words[0]))); }

static const struct Call {
  const char* name;
  int arguments;
  void (*make)(char** words);
} calls[] = {{"get", 2, get},
             {"put", 2, put},
             {"fence", 0, fence},
             {"collect", 0, collect},
             {"publish", 2, publish},
             {"offer", 2, offer},
             {"unpublish", 1, unpublish},
             {"lookup", 1, lookup},
             {"await", 1, await},
             {"jobs", 0, jobs},
             {"table", 0, table},
             {"local-table", 0, local_table},
             {"log", 1, log_text},
             {"abort", 2, abort_job},
             {"spawn", 2, spawn},
             {"spawn-by", 2, spawn_by},
             {"hoard", 2, hoard},
             {"family", 1, family},
             {"child", 0, child},
             {"wait-for", 1, wait_for},
             {"touch", 1, touch},
             {"sleep", 1, pause_for},
             {"limit", 1, limit},
             {"get-spawned", 2, get_spawned},
             {"members", 1, members},
             {"group", 2, group},
             {"group-fence", 1, group_fence},
             {"family-fence", 0, family_fence},
             {"family-group", 1, family_group},
             {"outlive", 0, outlive},
             {"ungroup", 1, ungroup},
             {"listen", 0, listen_for_events},
             {"notify", 2, notify},
             {"hear", 0, hear},
             {"cleanup", 1, cleanup},
             {"signal", 2, signal_rank},
             {"kill", 1, kill_rank},
             {"allocate", 0, allocate},
             {"query", 1, query_text},
             {NULL}};

int main(int argc, char** argv) {
  self = argv[0];
  join_job();
  for (int next = 1; next < argc;) {
    const struct Call* call = calls;
    while (call->name && strcmp(call->name, argv[next]) != 0) ++call;
    if (!call->name || next + call->arguments >= argc) return 2;
    call->make(argv + next + 1);
    printf("\n");
    fflush(stdout);
    next += 1 + call->arguments;
  }
  require(PMIx_Finalize(NULL, 0), "finalize");
  return 0;
}
