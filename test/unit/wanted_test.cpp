// Which settings make the head ask its hosts about a component.
#include "framework/mca/wanted.hpp"

#include "test/support/check.hpp"
#include "test/support/sandbox.hpp"

namespace muster::test {
namespace {

std::size_t asked_about(const Values& values) {
  Sandbox box(values);
  return mca::wanted_components(box.registry, mca::Reach::hosts).size();
}

TEST(wanted_is_nothing_for_a_job_that_only_tunes_what_every_host_has) {
  CHECK_EQUAL(asked_about({}), 0U);
  CHECK_EQUAL(asked_about({{"transport_tcp_if_include", "lo"},
                           {"grpcomm_ring_priority", "90"},
                           {"plm_rsh_agent", "rsh"},
                           {"odls", "fork"},
                           {"odls_fork_priority", "1"},
                           {"jobhook_wrap_command", "env"},
                           {"btl", "self"}}),
              0U);
  CHECK_EQUAL(asked_about({{"odls_fork_priority", "90"}}), 1U);
}

TEST(wanted_by_a_synonym_too) {
  Sandbox box({{"plm_rsh_agent", "rsh"}, {"plm", "slurm"}});
  CHECK_CONTAINS(mca::unused_on_head(box.registry, mca::Reach::startup).at(0),
                 "the plm component 'ssh' is not used, despite --mca plm_rsh_agent: it is excluded");
}

}  // namespace
}  // namespace muster::test
