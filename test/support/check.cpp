#include "test/support/check.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <csetjmp>
#include <csignal>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <vector>

extern "C" {
#include <cmocka.h>
}
#undef fail  // Files that share this unit of compilation see members of that name.

namespace {

using muster::test::cited_header;

struct EnlistedTest {
  const char* name;
  void (*body)();
  const char* rule;
};

/// CMocka's tests and the checks in them take no arguments, so what they share is kept here.
struct Suite {
  std::vector<EnlistedTest> tests;
  /// The running test's first, even if the code under test has caught the Failure.
  const char* broken_rule = nullptr;
};

Suite& suite() {
  static Suite the_suite;
  return the_suite;
}

/// What went wrong, if anything.
std::optional<std::string> failure_of(const EnlistedTest& test) {
  try {
    test.body();
    return std::nullopt;
  } catch (const muster::test::Failure& failure) {
    return failure.message;
  } catch (const std::exception& error) {
    return muster::concat("unexpected exception: ", error.what());
  } catch (...) {
    return "unexpected exception";
  }
}

std::string rule_of(const EnlistedTest& test) {
  if (suite().broken_rule != nullptr) return suite().broken_rule;
  if (test.rule != nullptr) return test.rule;
  std::string words = test.name;
  std::ranges::replace(words, '_', ' ');
  return words;
}

bool passes(const EnlistedTest& test) {
  suite().broken_rule = nullptr;
  const auto failure = failure_of(test);
  if (!failure && suite().broken_rule == nullptr) return true;
  if (cited_header != nullptr || suite().broken_rule != nullptr)
    print_error("Broken rule: %s\n", rule_of(test).c_str());
  if (cited_header == nullptr) {
    print_error("%s\n", failure.value_or("").c_str());
  } else if (failure && !failure->empty()) {
    print_error("Failed check: %s\n", failure->c_str());
  }
  return false;
}

void run(void** test) {
  if (!passes(*static_cast<const EnlistedTest*>(*test))) _fail(cited_header != nullptr ? cited_header : __FILE__, 1);
}

/// After `nohup` or `&` some signals are ignored. Caught, they still spare this process, but no child inherits that.
void pass_on_default_signals() {
  for (const int number : {SIGHUP, SIGINT, SIGQUIT}) {
    if (const auto earlier = std::signal(number, [](int) {}); earlier != SIG_IGN) (void)std::signal(number, earlier);
  }
}

}  // namespace

bool muster::test::enlist(const char* name, void (*body)(), const char* rule) noexcept {
  suite().tests.push_back({name, body, rule});
  return true;
}

void muster::test::check_rule(bool holds, const char* rule, const char* file, int line) {
  if (holds) return;
  if (suite().broken_rule == nullptr) suite().broken_rule = rule;
  throw Failure{source_place(file, line)};
}

int muster::test::run_matching(const char* pattern, const char* header) {
  (void)std::signal(SIGPIPE, SIG_IGN);
  pass_on_default_signals();
  cited_header = header;
  std::vector<CMUnitTest> tests;
  for (EnlistedTest& test : suite().tests) {
    if (fnmatch(pattern, test.name, 0) == 0) tests.push_back({test.name, run, nullptr, nullptr, &test});
  }
  if (tests.empty()) {
    print_error("no test matches '%s'\n", pattern);
    return 1;
  }
  return _cmocka_run_group_tests("muster", tests.data(), tests.size(), nullptr, nullptr) == 0 ? 0 : 1;
}

void muster::test::list_tests() {
  for (const EnlistedTest& test : suite().tests) std::puts(test.name);
}
