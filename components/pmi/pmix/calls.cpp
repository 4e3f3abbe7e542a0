#include "calls.hpp"

#include "names.hpp"

namespace muster::pmix {
namespace {

/// A reply that answers the call with what `payload_of` makes of the value.
template <class Value, class Convert>
PmiServices::Reply<Value> answering(const Call& call, Convert payload_of) {
  return [&server = call.server, tag = call.tag, payload_of](Result<Value> result) {
    if (!result.ok()) return server.answer(tag, result.error());
    server.answer(tag, std::vector{Buffer(payload_of(std::move(result.value())))});
  };
}

PmiServices::Reply<std::monostate> answering_done(const Call& call) {
  return answering<std::monostate>(call, [](std::monostate /*done*/) { return Bytes(); });
}

PmiServices::Reply<Bytes> answering_bytes(const Call& call) {
  return answering<Bytes>(call, [](Bytes bytes) { return bytes; });
}

template <class Value>
Value known(std::optional<Value> value) {
  return value ? std::move(*value) : throw Error("there is no such job or rank");
}

}  // namespace

void Call::operator()(const to_daemon::Fence& call) const {
  services.fence(known(participants(job, call.who)), Bytes(payload.view()),
                 [&to = server, tag = tag](Result<std::vector<Buffer>> all) { to.answer(tag, std::move(all)); });
}

void Call::operator()(const to_daemon::FenceOver& call) const {
  if (const auto who = participants(job, call.who)) fences.library_finished(*who);
}

void Call::operator()(const to_daemon::Fetch& call) const {
  const JobId owner = known(job_named(job, call.rank.job));
  if (call.rank.rank > PMIX_RANK_VALID || (owner == job.id() && call.rank.rank >= job.size()))
    throw Error("there is no such rank");
  services.fetch({owner, call.rank.rank}, answering_bytes(*this));
}

void Call::operator()(const to_daemon::Abort& call) const {
  services.aborted(call.rank, call.code, call.message);
  answering_done (*this)({});
}

void Call::operator()(const to_daemon::Print& call) const {
  services.print(call.rank, call.is_error, call.text);
  answering_done (*this)({});
}

void Call::operator()(const to_daemon::Publish& call) const {
  if (call.read_once) return services.offer(call.entry, answering_done(*this));
  services.publish(call.entry, answering_done(*this));
}

void Call::operator()(const to_daemon::Unpublish& call) const { services.unpublish(call.name, answering_done(*this)); }

void Call::operator()(const to_daemon::Lookup& call) const {
  services.lookup(call.name, call.patience, answering_bytes(*this));
}

void Call::operator()(const to_daemon::Spawn& call) const {
  services.spawn(call.parent, call.programs, {},
                 answering<JobId>(*this, [&any = job](JobId child) { return job_name(any, child); }));
}

void Call::operator()(const to_daemon::ListJobs& /*call*/) const {
  services.list_jobs(answering<IdSet>(*this, [&any = job](const IdSet& jobs) {
    std::vector<std::string> names;
    for (const JobId id : jobs) names.push_back(job_name(any, id));
    return join(names, ",");
  }));
}

void Call::operator()(const to_daemon::ListRanks& call) const {
  using Table = std::vector<PmiServices::RankStatus>;
  auto select = [only_local = call.only_local, here = job.host_name(known(job.local_host()))](Table table) {
    if (only_local) std::erase_if(table, [&](const auto& row) { return row.host != here; });
    return encode(table);
  };
  services.list_ranks(known(job_named(job, call.job)), answering<Table>(*this, select));
}

}  // namespace muster::pmix
