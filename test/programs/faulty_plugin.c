// The odls component "faulty", in the ways that a file can be wrong. It is C, to be quick to build; the flags pick one.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef ABI
#define ABI 1
#endif
#ifndef INTERFACE
#define INTERFACE 1
#endif
#ifndef SYMBOL
#define SYMBOL muster_mca_odls_faulty_component
#endif

#ifdef UNDEFINED
void function_of_no_library(void);
void never_called(void) { function_of_no_library(); }
#endif

#ifdef ON_LOAD
__attribute__((constructor)) static void on_load(void) { ON_LOAD; }
#endif

static void* open_nothing(void* context) {
  (void)context;
  return NULL;
}

const struct {
  uint32_t abi_version, framework_version;
  const char *framework, *name;
  void* (*open)(void*);
  int priority;
  const char* summary;
  const void* parameters;
  size_t parameter_count;
  const char* version;
} SYMBOL = {ABI, INTERFACE, "odls", "faulty", open_nothing, 99, "", NULL, 0, "1.0.0"};
