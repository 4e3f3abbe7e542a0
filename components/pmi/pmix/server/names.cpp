// The upcalls for published names. Each may be about several names, and ends when the daemon has answered for all.
#include <set>

#include "ports.hpp"
#include "upcalls.hpp"

namespace muster::pmix {
namespace {

constexpr std::chrono::years for_ever{1};

/// A reply for any number of calls; the upcall fails if one of them does.
PmiServices::Reply<std::monostate> confirming_all(pmix_op_cbfunc_t done, void* context, pmix_status_t failure) {
  auto status = gathering<pmix_status_t>([=](auto outcome) { done(*outcome, context); });
  return [status, failure](const Result<>& answer) {
    if (!answer.ok()) *status = failure;
  };
}

/// The names that a rank has published, for an unpublish that lists none. Only libpmix's thread uses them.
std::set<std::string>& names_of(Rank rank) {
  static std::map<Rank, std::set<std::string>> names;
  return names[rank];
}

/// Tells a value that was published through PMIx from one that came through another protocol.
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
  pmix_data_buffer_t buffer = buffer_over(packed);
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
    DaemonLink::instance().ask(pmi_call::Publish{{name, pack_value(*caller, entry.value)}, read_once}, reply);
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
    DaemonLink::instance().ask(pmi_call::Unpublish{name}, reply);
  }
  return PMIX_SUCCESS;
}

Duration patience_of(Infos directives) {
  // The standard makes PMIX_WAIT a number of names, and Open MPI a flag.
  const pmix_value_t* flag = find_value(directives, PMIX_WAIT, PMIX_BOOL);
  if (flag != nullptr ? !flag->data.flag : find_value(directives, PMIX_WAIT, PMIX_INT) == nullptr) return {};
  const Duration limit = limit_in(directives);
  return limit != Duration() ? limit : for_ever;
}

pmix_status_t on_lookup(const pmix_proc_t* /*caller*/, char** keys, const pmix_info_t* info, std::size_t count,
                        pmix_lookup_cbfunc_t done, void* context) {
  auto found = gathering<std::vector<pmix_pdata_t>>([done, context](auto entries) {
    done(entries->empty() ? PMIX_ERR_NOT_FOUND : PMIX_SUCCESS, entries->data(), entries->size(), context);
    for (pmix_pdata_t& entry : *entries) PMIx_Value_destruct(&entry.value);
  });
  for (; keys != nullptr && *keys != nullptr; ++keys) {
    const pmi_call::Lookup call{*keys, patience_of({info, count})};
    look_up(call, [found, name = call.name](const Result<Bytes>& value) {
      if (!value.ok()) return;
      if (const auto entry = unpack_value(name, value.value())) found->push_back(*entry);
    });
  }
  return PMIX_SUCCESS;
}

}  // namespace

void add_name_upcalls(pmix_server_module_t& table) {
  table.publish = on_publish;
  table.unpublish = on_unpublish;
  table.lookup = on_lookup;
}

}  // namespace muster::pmix
