// What the PMIx test programs share.
#pragma once

#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static pmix_proc_t me;

static void require(pmix_status_t status, const char* action) {
  if (status == PMIX_SUCCESS) return;
  fprintf(stderr, "rank %u: %s failed: %s\n", me.rank, action, PMIx_Error_string(status));
  exit(99);
}

static pmix_proc_t peer(pmix_rank_t rank) {
  pmix_proc_t proc = me;
  proc.rank = rank;
  return proc;
}

// Connects, and returns the job's size.
static unsigned join_job(void) {
  require(PMIx_Init(&me, NULL, 0), "init");
  const pmix_proc_t job = peer(PMIX_RANK_WILDCARD);
  pmix_value_t* size;
  require(PMIx_Get(&job, PMIX_JOB_SIZE, NULL, 0, &size), "getting the size");
  return size->data.uint32;
}
