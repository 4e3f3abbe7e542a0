// The upcalls for published names and for queries. Each may ask for several things, and ends when all have come.
#include <set>

#include "daemon_link.hpp"
#include "info.hpp"
#include "upcalls.hpp"

namespace muster::pmix {
namespace {

constexpr std::chrono::years for_ever{1};

/// Holds what the daemon's answers add up to, and hands it to `conclude` when the last of them has let go.
template <class State, class Conclude>
std::shared_ptr<State> gathering(Conclude conclude) {
  return {std::make_unique<State>().release(), [conclude](State* state) { conclude(std::unique_ptr<State>(state)); }};
}

/// A reply for any number of calls; the upcall fails if one of them does.
PmiServices::Reply<Buffer> confirming_all(pmix_op_cbfunc_t done, void* context, pmix_status_t failure) {
  auto status = gathering<pmix_status_t>([=](auto outcome) { done(*outcome, context); });
  return [status, failure](const Result<Buffer>& answer) {
    if (!answer.ok()) *status = failure;
  };
}

/// For an unpublish of all of a rank's names. Only libpmix's thread uses it.
std::set<std::string>& names_of(Rank rank) {
  static std::map<Rank, std::set<std::string>> names;
  return names[rank];
}

/// Tells a value of ours from one that came through another protocol.
constexpr BytesView value_mark{"PMIx\0", 5};

Bytes pack_value(pmix_proc_t publisher, pmix_value_t value) {
  pmix_data_buffer_t buffer{};
  Bytes packed(value_mark);
  if (PMIx_Data_pack(nullptr, &buffer, &publisher, 1, PMIX_PROC) == PMIX_SUCCESS &&
      PMIx_Data_pack(nullptr, &buffer, &value, 1, PMIX_VALUE) == PMIX_SUCCESS)
    packed.append(buffer.base_ptr, buffer.bytes_used);
  std::free(buffer.base_ptr);  // NOLINT(*-no-malloc)
  return packed;
}

std::optional<pmix_pdata_t> unpack_value(const std::string& name, Bytes packed) {
  if (!packed.starts_with(value_mark)) return std::nullopt;
  packed.erase(0, value_mark.size());
  pmix_data_buffer_t buffer{packed.data(), packed.data() + packed.size(), packed.data(), packed.size(), packed.size()};
  pmix_pdata_t entry{};
  name.copy(entry.key, PMIX_MAX_KEYLEN);
  std::int32_t one = 1;
  if (PMIx_Data_unpack(nullptr, &buffer, &entry.proc, &one, PMIX_PROC) != PMIX_SUCCESS ||
      PMIx_Data_unpack(nullptr, &buffer, &entry.value, &one, PMIX_VALUE) != PMIX_SUCCESS)
    return std::nullopt;
  return entry;
}

pmix_status_t on_publish(const pmix_proc_t* caller, const pmix_info_t* info, std::size_t count, pmix_op_cbfunc_t done,
                         void* context) {
  const Infos entries(info, count);
  const pmix_value_t* persistence = find_value(entries, PMIX_PERSISTENCE, PMIX_PERSIST);
  const bool read_once = persistence != nullptr && persistence->data.persist == PMIX_PERSIST_FIRST_READ;
  const auto reply = confirming_all(done, context, PMIX_ERR_DUPLICATE_KEY);
  for (const pmix_info_t& entry : entries) {
    const std::string name = entry.key;
    if (name.starts_with("pmix.")) continue;  // a directive
    if (!read_once) names_of(caller->rank).insert(name);
    DaemonLink::instance().call(to_daemon::Publish{{name, pack_value(*caller, entry.value)}, read_once}, reply);
  }
  return PMIX_SUCCESS;
}

pmix_status_t on_unpublish(const pmix_proc_t* caller, char** keys, const pmix_info_t* /*info*/, std::size_t /*count*/,
                           pmix_op_cbfunc_t done, void* context) {
  std::set<std::string> names = keys == nullptr ? names_of(caller->rank) : std::set<std::string>();
  for (; keys != nullptr && *keys != nullptr; ++keys) names.insert(*keys);
  const auto reply = confirming_all(done, context, PMIX_ERR_NOT_FOUND);
  for (const std::string& name : names) {
    names_of(caller->rank).erase(name);
    DaemonLink::instance().call(to_daemon::Unpublish{name}, reply);
  }
  return PMIX_SUCCESS;
}

Duration patience_of(Infos directives) {
  // The standard makes PMIX_WAIT a number of names, and Open MPI a flag.
  const pmix_value_t* flag = find_value(directives, PMIX_WAIT, PMIX_BOOL);
  if (flag != nullptr ? !flag->data.flag : find_value(directives, PMIX_WAIT, PMIX_INT) == nullptr) return {};
  const pmix_value_t* seconds = find_value(directives, PMIX_TIMEOUT, PMIX_INT);
  if (seconds != nullptr && seconds->data.integer > 0) return std::chrono::seconds(seconds->data.integer);
  return for_ever;
}

pmix_status_t on_lookup(const pmix_proc_t* /*caller*/, char** keys, const pmix_info_t* info, std::size_t count,
                        pmix_lookup_cbfunc_t done, void* context) {
  auto found = gathering<std::vector<pmix_pdata_t>>([done, context](auto entries) {
    done(entries->empty() ? PMIX_ERR_NOT_FOUND : PMIX_SUCCESS, entries->data(), entries->size(), context);
    for (pmix_pdata_t& entry : *entries) PMIx_Value_destruct(&entry.value);
  });
  for (; keys != nullptr && *keys != nullptr; ++keys) {
    const to_daemon::Lookup call{*keys, patience_of({info, count})};
    DaemonLink::instance().call(call, [found, name = call.name](const Result<Buffer>& value) {
      if (!value.ok()) return;
      if (const auto entry = unpack_value(name, Bytes(value.value().view()))) found->push_back(*entry);
    });
  }
  return PMIX_SUCCESS;
}

pmix_proc_state_t state_of(const PmiServices::RankStatus& rank) {
  if (rank.status) return *rank.status == 0 ? PMIX_PROC_STATE_TERMINATED : PMIX_PROC_STATE_TERM_NON_ZERO;
  return rank.pid != 0 ? PMIX_PROC_STATE_RUNNING : PMIX_PROC_STATE_LAUNCH_UNDERWAY;
}

void add_table(InfoArray& answers, const std::string& key, const std::string& job, BytesView encoded) {
  auto ranks = decode<std::vector<PmiServices::RankStatus>>(encoded);
  std::vector<pmix_proc_info_t> rows;
  rows.reserve(ranks.size());
  for (auto& rank : ranks) {
    rows.push_back({proc_named(job, rank.rank), rank.host.data(), rank.program.data(), rank.pid,
                    rank.status.value_or(0), state_of(rank)});
  }
  const pmix_data_array_t table{PMIX_PROC_INFO, rows.size(), rows.data()};
  answers.add(key.c_str(), &table, PMIX_DATA_ARRAY);
}

void ask(const std::string& key, const std::string& job, const std::shared_ptr<InfoArray>& answers) {
  if (key == PMIX_QUERY_NAMESPACES) {
    DaemonLink::instance().call(to_daemon::ListJobs{}, [answers](const Result<Buffer>& names) {
      if (names.ok()) answers->text(PMIX_QUERY_NAMESPACES, std::string(names.value().view()));
    });
  } else if (key == PMIX_QUERY_PROC_TABLE || key == PMIX_QUERY_LOCAL_PROC_TABLE) {
    DaemonLink::instance().call(to_daemon::ListRanks{job, key == PMIX_QUERY_LOCAL_PROC_TABLE},
                                [answers, key, job](const Result<Buffer>& ranks) {
                                  if (ranks.ok()) add_table(*answers, key, job, ranks.value().view());
                                });
  }
}

pmix_status_t on_query(pmix_proc_t* /*server*/, pmix_query_t* queries, std::size_t count, pmix_info_cbfunc_t done,
                       void* context) {
  auto answers = gathering<InfoArray>([done, context](std::unique_ptr<InfoArray> all) {
    InfoArray* lent = all.release();
    auto give_back = [](void* array) { std::unique_ptr<InfoArray>(static_cast<InfoArray*>(array)).reset(); };
    done(lent->size() > 0 ? PMIX_SUCCESS : PMIX_ERR_NOT_FOUND, lent->data(), lent->size(), context, give_back, lent);
  });
  for (const pmix_query_t& query : std::span(queries, count)) {
    for (char** key = query.keys; key != nullptr && *key != nullptr; ++key)
      ask(*key, find_text({query.qualifiers, query.nqual}, PMIX_NSPACE), answers);
  }
  return PMIX_SUCCESS;
}

}  // namespace

void add_directory_upcalls(pmix_server_module_t& table) {
  table.publish = on_publish;
  table.unpublish = on_unpublish;
  table.lookup = on_lookup;
  table.query = on_query;
}

}  // namespace muster::pmix
