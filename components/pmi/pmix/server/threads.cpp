// libpmix reports success when it could not start its listener's thread, and its clients then wait for ever. So this
// program stands in for pthread_create, and ends with the cause whenever that fails.
#include <dlfcn.h>
#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <muster/error.hpp>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)

/// Weak, so that a sanitizer that is linked into the program keeps its own.
extern "C" [[gnu::weak]] int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*),
                                            void* argument) noexcept {
  const auto create = reinterpret_cast<decltype(&pthread_create)>(::dlsym(RTLD_NEXT, "pthread_create"));
  const int number = create(thread, attributes, run, argument);
  if (number == 0) return 0;
  static_cast<void>(std::fprintf(stderr, "%s\n", muster::os_error("cannot start a thread", number).what()));
  std::_Exit(muster::status::failure);
}

#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
