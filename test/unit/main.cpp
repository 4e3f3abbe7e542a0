// Runs the unit tests. An argument is a pattern that picks some of them.
#include "framework/mca/catalog.hpp"
#include "test/unit/check.hpp"

int main(int count, char** arguments) {
  muster::mca::preload_components();
  return muster::test::run_matching(count > 1 ? arguments[1] : "*");
}
