#include "runtime/head/names.hpp"

namespace muster::head {

namespace {
Error not_published(const std::string& name) { return Error(concat("the name '", name, "' is not published")); }
}  // namespace

void Names::publish(JobId job, const pmi_call::Publish& request, Quota::Lease lease) {
  const std::string& name = request.entry.name;
  if (!request.once && entries_.contains(name)) throw Error(concat("the name '", name, "' is already published"));
  publishers_.insert(job);
  entries_.emplace(name, Entry{job, Buffer(encode(request.entry.value)), request.once, std::move(lease)});

  for (auto pending = pending_lookups_.begin(); pending != pending_lookups_.end();) {
    const auto value = pending->name == name ? take(name) : std::nullopt;
    if (value) pending->reply(*value);
    pending = value ? pending_lookups_.erase(pending) : std::next(pending);
  }
}

void Names::unpublish(JobId job, const std::string& name) {
  auto entry = entries_.lower_bound(name);
  while (entry != entries_.end() && entry->first == name && entry->second.job != job) ++entry;
  if (entry == entries_.end() || entry->first != name) throw not_published(name);
  entries_.erase(entry);
}

void Names::lookup(JobId job, const pmi_call::Lookup& request, Reply reply) {
  if (auto value = take(request.name)) return reply(std::move(*value));
  auto pending = pending_lookups_.insert(pending_lookups_.end(), PendingLookup{job, request.name, std::move(reply)});
  pending->deadline = loop_.after(request.patience, [this, pending] {
    pending->reply(not_published(pending->name));
    pending_lookups_.erase(pending);
  });
}

std::optional<Buffer> Names::take(const std::string& name) {
  auto entry = entries_.lower_bound(name);
  if (entry == entries_.end() || entry->first != name) return std::nullopt;
  return entry->second.once ? entries_.extract(entry).mapped().encoded : entry->second.encoded;
}

void Names::job_ended(JobId job) {
  if (publishers_.erase(job) > 0) std::erase_if(entries_, [job](const auto& entry) { return entry.second.job == job; });
  pending_lookups_.remove_if([job](const PendingLookup& pending) { return pending.job == job; });
}

}  // namespace muster::head
