// The upcall for queries. One may ask for several things, and ends when all the answers have come.
#include <ranges>

#include "upcalls.hpp"

namespace muster::pmix {
namespace {

using Answers = std::shared_ptr<InfoArray>;

pmix_proc_state_t state_of(const PmiServices::RankStatus& rank) {
  if (rank.status) return *rank.status == 0 ? PMIX_PROC_STATE_TERMINATED : PMIX_PROC_STATE_TERM_NON_ZERO;
  return rank.pid != 0 ? PMIX_PROC_STATE_RUNNING : PMIX_PROC_STATE_LAUNCH_UNDERWAY;
}

void ask_for_table(const std::string& key, const std::string& name, const Answers& answers) {
  const auto job = job_named(served_job().name, name);
  if (!job) return;
  DaemonLink::instance().ask(pmi_call::ListRanks{*job}, [=](Result<std::vector<PmiServices::RankStatus>> ranks) {
    if (!ranks.ok()) return;
    std::vector<pmix_proc_info_t> rows;
    for (auto& rank : ranks.value()) {
      if (key == PMIX_QUERY_LOCAL_PROC_TABLE && rank.host != served_job().host.name) continue;
      rows.push_back({proc_named(name, rank.rank), rank.host.data(), rank.program.data(), rank.pid,
                      rank.status.value_or(0), state_of(rank)});
    }
    const pmix_data_array_t table{PMIX_PROC_INFO, rows.size(), rows.data()};
    answers->add(key.c_str(), &table, PMIX_DATA_ARRAY);
  });
}

void ask_for_jobs(const Answers& answers) {
  DaemonLink::instance().ask(pmi_call::ListJobs{}, [answers](const Result<IdSet>& jobs) {
    if (!jobs.ok()) return;
    std::vector<std::string> names;
    for (const JobId job : jobs.value()) names.push_back(job_name(served_job().name, job));
    answers->text(PMIX_QUERY_NAMESPACES, join(names, ","));
  });
}

/// Returns false if the key is not about process sets.
bool tell_of_process_sets(const std::string& key, Infos qualifiers, InfoArray& answers) {
  const auto& sets = served_job().process_sets;
  if (key == PMIX_QUERY_NUM_PSETS) {
    const std::size_t count = sets.size();
    answers.add(PMIX_QUERY_NUM_PSETS, &count, PMIX_SIZE);
  } else if (key == PMIX_QUERY_PSET_NAMES) {
    answers.text(PMIX_QUERY_PSET_NAMES, join(std::views::keys(sets), ","));
  } else if (key != PMIX_QUERY_PSET_MEMBERSHIP) {
    return false;
  } else if (const auto set = sets.find(find_text(qualifiers, PMIX_PSET_NAME)); set != sets.end()) {
    std::vector<pmix_proc_t> members;
    for (const Rank rank : set->second) members.push_back(proc_named(served_job().name, rank));
    answers.procs(PMIX_QUERY_PSET_MEMBERSHIP, members);
  }
  return true;
}

pmix_status_t on_query(pmix_proc_t* /*server*/, pmix_query_t* queries, std::size_t count, pmix_info_cbfunc_t done,
                       void* context) {
  // The main thread adds to `answers` as soon as the daemon has been asked. So this thread first adds what it knows
  // itself, and asks last.
  const Answers answers = gathering<InfoArray>([done, context](std::unique_ptr<InfoArray> all) {
    const pmix_status_t status = all->size() > 0 ? PMIX_SUCCESS : PMIX_ERR_NOT_FOUND;
    lend(std::move(all), status, done, context);
  });
  std::vector<Callback> questions;
  for (const pmix_query_t& query : std::span(queries, count)) {
    const Infos qualifiers(query.qualifiers, query.nqual);
    for (const std::string& key : strings_of(query.keys)) {
      if (key == PMIX_QUERY_NAMESPACES) {
        questions.emplace_back([answers] { ask_for_jobs(answers); });
      } else if (key == PMIX_QUERY_PROC_TABLE || key == PMIX_QUERY_LOCAL_PROC_TABLE) {
        questions.emplace_back([=] { ask_for_table(key, find_text(qualifiers, PMIX_NSPACE), answers); });
      } else if (!tell_of_process_sets(key, qualifiers, *answers)) {
        unserved("the query " + attribute_named(key.c_str()));
      }
    }
  }
  for (const Callback& ask : questions) ask();
  return PMIX_SUCCESS;
}

}  // namespace

void add_query_upcalls(pmix_server_module_t& table) { table.query = on_query; }

}  // namespace muster::pmix
