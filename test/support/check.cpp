#include "test/support/check.hpp"

#include <fnmatch.h>

#include <csetjmp>
#include <csignal>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <vector>

extern "C" {
#include <cmocka.h>
}
#undef fail  // Files that share this unit of compilation see members of that name.

namespace {

std::vector<CMUnitTest>& enlisted() {
  static std::vector<CMUnitTest> tests;
  return tests;
}

bool passes(void (*body)()) {
  try {
    body();
    return true;
  } catch (const muster::test::Failure& failure) {
    print_error("%s\n", failure.message.c_str());
  } catch (const std::exception& error) {
    print_error("unexpected exception: %s\n", error.what());
  }
  return false;
}

void run(void** body) { assert_true(passes(reinterpret_cast<void (*)()>(*body))); }

}  // namespace

bool muster::test::enlist(const char* name, void (*body)()) noexcept {
  enlisted().push_back({name, run, nullptr, nullptr, reinterpret_cast<void*>(body)});
  return true;
}

int muster::test::run_matching(const char* pattern) {
  (void)std::signal(SIGPIPE, SIG_IGN);
  std::vector<CMUnitTest> tests = enlisted();
  std::erase_if(tests, [pattern](const CMUnitTest& test) { return fnmatch(pattern, test.name, 0) != 0; });
  if (tests.empty()) {
    print_error("no test matches '%s'\n", pattern);
    return 1;
  }
  return _cmocka_run_group_tests("muster", tests.data(), tests.size(), nullptr, nullptr) == 0 ? 0 : 1;
}

void muster::test::list_tests() {
  for (const CMUnitTest& test : enlisted()) std::puts(test.name);
}
