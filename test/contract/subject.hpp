// The component that a contract suite is run on. A suite's tests are named after their framework: TEST(odls_...).
#pragma once

#include "test/support/check.hpp"
#include "test/support/sandbox.hpp"

namespace muster::contract {

/// For a suite that builds registries of its own.
const ComponentDescriptor& descriptor();
/// The runner's --mca options, the selection of the component alone, and then `more`.
test::Values values(const test::Values& more = {});
/// Gives a sandbox the component's file and the runner's environment.
void equip(test::Sandbox& sandbox);
/// A job hook declines job by job. Throws if it fails or refuses a plain one.
bool hook_wants_a_job();

/// The component, in a sandbox of its own: `Subject<Odls> odls; odls->launch(...); odls.run_until(...);`
template <class Framework>
class Subject : public test::Sandbox {
 public:
  explicit Subject(const test::Values& more = {}) : Sandbox(values(more)) { equip(*this); }
  explicit Subject(std::initializer_list<test::Values::value_type> more) : Subject(test::Values(more)) {}
  explicit Subject(Loop& loop, const test::Values& more = {}) : Sandbox(loop, values(more)) { equip(*this); }

  /// Opens it on first use.
  Framework* operator->() { return registry.all<Framework>().front().component; }
  Framework& operator*() { return *operator->(); }
};

}  // namespace muster::contract
