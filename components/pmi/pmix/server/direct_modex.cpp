// The upcall for a direct modex: libpmix wants the data of a rank that another server has, and that no fence has
// brought.
#include <set>

#include "other_jobs.hpp"
#include "upcalls.hpp"

namespace muster::pmix {
namespace {

/// The upcalls that await an answer. libpmix repeats those for a job when it is told of that job, and the repeats must
/// be ignored.
class OpenDirectModexes {
 public:
  static bool add(void* context) {
    return change([context](auto& open) { return open.insert(context).second; });
  }
  static void remove(void* context) {
    change([context](auto& open) { return open.erase(context) > 0; });
  }

 private:
  static bool change(const std::function<bool(std::set<void*>&)>& action) {
    static std::mutex mutex;
    static std::set<void*> open;
    const std::scoped_lock lock(mutex);
    return action(open);
  }
};

pmix_status_t on_direct_modex(const pmix_proc_t* owner, const pmix_info_t* info, std::size_t count,
                              pmix_modex_cbfunc_t done, void* context) {
  if (!OpenDirectModexes::add(context)) return PMIX_SUCCESS;
  auto reply = [context, lend = lending(done, context, PMIX_ERR_NOT_FOUND)](const Result<Buffer>& answer) {
    OpenDirectModexes::remove(context);
    lend(answer);
  };
  const auto job = job_named(served_job().name, owner->nspace);
  if (!job || (owner->rank > PMIX_RANK_VALID && *job == served_job().id)) {
    reply(Error("there is no such rank"));
    return PMIX_SUCCESS;
  }
  to_daemon::DirectModex call{{*job, owner->rank},
                              {find_text({info, count}, PMIX_REQUIRED_KEY), limit_in({info, count})}};
  if (call.query.key.starts_with("pmix")) call.query.key.clear();  // A reserved key, which no rank will commit.
  introduce(*job, [call, reply](bool is_known) {
    if (!is_known) return reply(Error("there is no such job"));
    if (call.rank.rank > PMIX_RANK_VALID) return reply(Buffer());
    DaemonLink::instance().call(call, reply);
  });
  return PMIX_SUCCESS;
}

}  // namespace

void add_direct_modex_upcalls(pmix_server_module_t& table) { table.direct_modex = on_direct_modex; }

}  // namespace muster::pmix
