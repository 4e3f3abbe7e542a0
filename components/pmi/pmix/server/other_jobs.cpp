#include "other_jobs.hpp"

#include "registration.hpp"
#include "upcalls.hpp"

namespace muster::pmix {
namespace {

/// The jobs that libpmix has been told of. The main thread adds to them, and libpmix's thread reads them too.
struct KnownJobs {
  std::mutex mutex;
  IdSet jobs = IdSet::of(served_job().id);

  static KnownJobs& instance() {
    static KnownJobs known;
    return known;
  }
  bool contains(JobId job) {
    const std::scoped_lock lock(mutex);
    return jobs.contains(job);
  }
  void insert(JobId job) {
    const std::scoped_lock lock(mutex);
    jobs.insert(job);
  }
};

}  // namespace

void introduce(JobId job, const std::function<void(bool is_known)>& then) {
  KnownJobs& known = KnownJobs::instance();
  if (known.contains(job)) return then(true);
  DaemonLink::instance().call(to_daemon::Describe{job}, [job, then, &known](const Result<Buffer>& layout) {
    if (layout.ok() && !known.contains(job)) {
      register_other_job(decode<NamespaceLayout>(layout.value().view()));
      known.insert(job);
    }
    then(layout.ok());
  });
}

void introduce_parent(JobId job, const Callback& then) {
  if (LibpmixRelease::parse(PMIx_Get_version()).is_before(6)) return then();
  introduce(job, [job, then](bool is_known) {
    if (!is_known) register_ended_job(job_name(served_job().name, job));
    then();
  });
}

void introduce_child(JobId job, const Callback& reply) {
  if (LibpmixRelease::parse(PMIx_Get_version()).is_before(6)) return reply();
  DaemonLink::instance().call(to_daemon::Describe{job}, [job, reply](const Result<Buffer>& layout) {
    KnownJobs& known = KnownJobs::instance();
    if (known.contains(job)) return reply();
    if (!layout.ok()) {
      register_ended_job(job_name(served_job().name, job));
      return reply();
    }
    register_other_job_after(reply, decode<NamespaceLayout>(layout.value().view()));
    known.insert(job);
  });
}

}  // namespace muster::pmix
