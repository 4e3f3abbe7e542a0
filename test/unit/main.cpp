// Runs the unit tests. An argument is a pattern that picks some of them, or --list.
#include "framework/mca/catalog.hpp"
#include "test/support/check.hpp"

int main(int count, char** arguments) {
  const char* pattern = count > 1 ? arguments[1] : "*";
  if (std::string_view(pattern) == "--list") {
    muster::test::list_tests();
    return 0;
  }
  muster::mca::preload_components();
  return muster::test::run_matching(pattern);
}
