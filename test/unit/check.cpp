#include "test/unit/check.hpp"

#include <csetjmp>
#include <csignal>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <vector>

extern "C" {
#include <cmocka.h>
}
#undef fail  // The tests that share this unit of compilation have members of that name.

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
  cmocka_set_test_filter(pattern);
  return _cmocka_run_group_tests("muster", enlisted().data(), enlisted().size(), nullptr, nullptr) == 0 ? 0 : 1;
}
