// Tells libpmix the facts of jobs.
#pragma once

#include "components/pmi/pmix/messages.hpp"
#include "info.hpp"

namespace muster::pmix {

void register_job(const std::string& name, std::size_t local_ranks, InfoArray& facts);
void register_own_job(const to_server::Register& order);
void register_other_job(const NamespaceLayout& job);
/// Registers the job's name, calls `reply` on libpmix's thread, and only then registers the job's facts. It is for a
/// reply that must not carry those facts.
void register_other_job_after(const Callback& reply, const NamespaceLayout& job);
void register_ended_job(const std::string& name);

}  // namespace muster::pmix
