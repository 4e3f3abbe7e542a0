#include "ports.hpp"

#include "framework/toolbox/numbers.hpp"
#include "upcalls.hpp"

namespace muster::pmix {
namespace {

/// Every port is waited for this long. So an Open MPI whose job numbers is_number_of() does not know still connects, if
/// the other side is there by then.
constexpr Duration first_wait = std::chrono::seconds(3);

std::optional<std::uint32_t> job_of_port(const std::string& name) {
  if (!name.ends_with(":accept")) return std::nullopt;
  return whole_number<std::uint32_t>(name.substr(0, name.find('.')));
}

/// Bob Jenkins's one-at-a-time hash.
std::uint32_t hash_of(std::string_view text) {
  std::uint32_t hash = 0;
  for (const char letter : text) {
    hash = (hash + static_cast<std::uint32_t>(letter)) * 1025;
    hash ^= hash >> 6;
  }
  hash *= 9;
  return (hash ^ hash >> 11) * 32769;
}

/// Open MPI 4 hashes a job's whole name. Open MPI 5 folds the hash of the part before the @ into 16 bits, and adds the
/// job's id.
bool is_number_of(JobId job, std::uint32_t number) {
  const std::string name = job_name(served_job().name, job);
  const std::uint32_t instance = hash_of(name.substr(0, name.rfind('@')));
  return number == (hash_of(name) & ~0x8000U) || number == ((instance ^ instance >> 16) << 16 | (job & 0xffffU));
}

void wait_if_opened_here(pmi_call::Lookup call, std::uint32_t number, const PmiServices::Reply<Bytes>& reply) {
  DaemonLink& link = DaemonLink::instance();
  link.ask(pmi_call::ListJobs{}, [&link, call = std::move(call), number, reply](const Result<IdSet>& jobs) {
    if (!jobs.ok() || std::ranges::any_of(jobs.value(), [&](JobId job) { return is_number_of(job, number); }))
      return link.ask(call, reply);
    link.ask(pmi_call::Warn{"a rank connects to a port that no running job of these daemons has opened, and jobs of "
                            "separate runs cannot connect; `muster start` a DVM, and run both jobs with --dvm"},
             [reply](const Result<>& /*shown*/) { reply(Error("the port is foreign")); });
  });
}

}  // namespace

void look_up(const pmi_call::Lookup& call, const PmiServices::Reply<Bytes>& reply) {
  const auto number = job_of_port(call.name);
  if (!number || call.patience <= first_wait) return DaemonLink::instance().ask(call, reply);
  DaemonLink::instance().ask(pmi_call::Lookup{call.name, first_wait}, [=](const Result<Bytes>& value) {
    if (value.ok()) {
      reply(value);
    } else {
      wait_if_opened_here({call.name, call.patience - first_wait}, *number, reply);
    }
  });
}

}  // namespace muster::pmix
