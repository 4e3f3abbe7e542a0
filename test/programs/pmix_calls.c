// Makes the PMIx calls that its arguments name, in order, and prints what each returns.
//   get KEY RANK | put KEY VALUE | fence | collect (a fence with data)
//   publish NAME VALUE | offer NAME VALUE (gone once read) | unpublish NAME
//   lookup NAME | await NAME | jobs | table | local-table | log TEXT | abort CODE TEXT | spawn COUNT PROGRAM
//   hoard COUNT BYTES (publishes until one fails) | spawn-by MAPPING PROGRAM
//   family ROUNDS (spawns itself, and connects to each child) | child | wait-for FILE
#include <unistd.h>

#include "pmix_client.h"

static const char* self;

static int report(const char* call, pmix_status_t status) {
  printf("%s %s", call, status == PMIX_SUCCESS ? "ok" : "failed");
  return status == PMIX_SUCCESS;
}

static pmix_info_t info_of(const char* key, const void* value, pmix_data_type_t type) {
  pmix_info_t info = {0};
  PMIx_Info_load(&info, key, value, type);
  return info;
}

static void get(char** words) {
  const pmix_proc_t owner =
      peer(strcmp(words[1], "*") == 0 ? PMIX_RANK_WILDCARD : (pmix_rank_t)strtol(words[1], NULL, 10));
  pmix_value_t* value;
  if (!report("get", PMIx_Get(&owner, words[0], NULL, 0, &value))) return;
  if (value->type == PMIX_STRING) printf(" %s", value->data.string);
  if (value->type == PMIX_UINT32) printf(" %u", value->data.uint32);
  if (value->type == PMIX_UINT16) printf(" %u", value->data.uint16);
}

static void put(char** words) {
  pmix_value_t value = {.type = PMIX_STRING, .data.string = words[1]};
  require(PMIx_Put(PMIX_GLOBAL, words[0], &value), "put");
  report("put", PMIx_Commit());
}

static void fence(char** words) { report("fence", PMIx_Fence(NULL, 0, NULL, 0)); }

static void collect(char** words) {
  const pmix_info_t with_data = info_of(PMIX_COLLECT_DATA, &(bool){true}, PMIX_BOOL);
  report("collect", PMIx_Fence(NULL, 0, &with_data, 1));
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
  for (pmix_status_t status = PMIX_SUCCESS; status == PMIX_SUCCESS && count < (int)strtol(words[0], NULL, 10);) {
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

static pmix_value_t* query(char* key) {
  pmix_info_t job = info_of(PMIX_NSPACE, me.nspace, PMIX_STRING), *answers;
  pmix_query_t question = {.keys = (char*[]){key, NULL}, .qualifiers = &job, .nqual = 1};
  size_t count;
  return report("query", PMIx_Query_info(&question, 1, &answers, &count)) ? &answers->value : NULL;
}

static void jobs(char** words) {
  const pmix_value_t* names = query(PMIX_QUERY_NAMESPACES);
  if (names) printf(" %s", names->data.string);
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

static void abort_job(char** words) { report("abort", PMIx_Abort((int)strtol(words[0], NULL, 10), words[1], NULL, 0)); }

static pmix_status_t start(char** argv, int count, pmix_nspace_t name) {
  const pmix_app_t program = {.cmd = argv[0], .argv = argv, .maxprocs = count};
  return PMIx_Spawn(NULL, 0, &program, 1, name);
}

static void spawn(char** words) {
  pmix_nspace_t name;
  report("spawn", start((char*[]){words[1], NULL}, (int)strtol(words[0], NULL, 10), name));
}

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
  for (int round = (int)strtol(words[0], NULL, 10); round > 0; --round) {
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
