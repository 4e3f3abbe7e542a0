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

  for (auto seeker = seekers_.begin(); seeker != seekers_.end();) {
    const auto value = seeker->name == name ? take(name) : std::nullopt;
    if (value) seeker->reply(*value);
    seeker = value ? seekers_.erase(seeker) : std::next(seeker);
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
  auto seeker = seekers_.insert(seekers_.end(), Seeker{job, request.name, std::move(reply)});
  seeker->patience = loop_.after(request.patience, [this, seeker] {
    seeker->reply(not_published(seeker->name));
    seekers_.erase(seeker);
  });
}

std::optional<Buffer> Names::take(const std::string& name) {
  auto entry = entries_.lower_bound(name);
  if (entry == entries_.end() || entry->first != name) return std::nullopt;
  return entry->second.once ? entries_.extract(entry).mapped().encoded : entry->second.encoded;
}

void Names::job_ended(JobId job) {
  if (publishers_.erase(job) > 0) std::erase_if(entries_, [job](const auto& entry) { return entry.second.job == job; });
  seekers_.remove_if([job](const Seeker& seeker) { return seeker.job == job; });
}

}  // namespace muster::head
