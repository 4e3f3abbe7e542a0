// The upcalls in which ranks wait for one another: fences, which may carry the modex, connects and groups.
#include "other_jobs.hpp"
#include "upcalls.hpp"

namespace muster::pmix {
namespace {

/// Before libpmix is answered, it is told of every job in the fence. The ranks will go on to ask for those jobs' facts,
/// which it answers only from what it has.
void enter_fence(const to_daemon::EnterFence& call, BytesView data, PmiServices::Reply<Buffer> reply) {
  auto conclude = [who = call.signature.who, reply = std::move(reply)](const Result<Buffer>& answer) {
    const auto last = gathering<bool>([reply, answer](auto /*unused*/) { reply(answer); });
    for (const Participants& some : who) {
      if (answer.ok()) introduce(some.job, [last](bool /*is_known*/) {});
    }
  };
  DaemonLink::instance().call(call, std::move(conclude), data);
}

pmix_status_t on_fence(const pmix_proc_t* procs, std::size_t count, const pmix_info_t* info, std::size_t info_count,
                       char* data, std::size_t size, pmix_modex_cbfunc_t done, void* context) {
  const CString owner(data);
  const auto who = participants_among({procs, count});
  if (!who) {
    done(PMIX_ERR_BAD_PARAM, nullptr, 0, context, nullptr, nullptr);
    return PMIX_SUCCESS;
  }
  // A fence between jobs carries no data, since each job has a server of its own, and one could not store another's.
  // That data comes by direct modex.
  const bool has_data = who->size() == 1 && has_flag({info, info_count}, PMIX_COLLECT_DATA);
  enter_fence({.signature = {*who}, .has_data = has_data, .limit = limit_in({info, info_count}), .is_fence = true},
              {data, has_data ? size : 0}, lending(done, context, PMIX_ERR_UNREACH));
  return PMIX_SUCCESS;
}

pmix_status_t on_connect(const pmix_proc_t* procs, std::size_t count, const pmix_info_t* info, std::size_t info_count,
                         pmix_op_cbfunc_t done, void* context) {
  const auto who = participants_among({procs, count});
  if (who) {
    enter_fence({{*who}, false, limit_in({info, info_count})}, {}, confirming(done, context));
  } else {
    done(PMIX_ERR_BAD_PARAM, context);
  }
  return PMIX_SUCCESS;
}

// ---- Groups

/// What each server brings to a group's construction.
struct GroupShare {
  /// A proposal for the context id. The first server's is taken.
  std::uint64_t id = 0;
  /// The members' data before release 6, and their group info from then on.
  Bytes data;
  Bytes group_info;
};

/// Unique among the groups that can share a rank. 20 bits tell the servers of a host apart, 20 more the hosts, and the
/// rest a server's groups, so an id comes again only after 16 million others, or after a million jobs.
std::uint64_t next_context_id() {
  static std::uint64_t count = 0;
  constexpr std::uint64_t twenty_bits = (1U << 20) - 1;
  return ++count << 40 | (served_job().host.node_id & twenty_bits) << 20 | (served_job().id & twenty_bits);
}

/// A group's data has two numbered parts: what the members have committed, and their group info. The commits name a
/// rank but not its job, so another job's server would take them for those of its own ranks.
Bytes without_commits(Bytes data) {
  pmix_data_buffer_t buffer = buffer_over(data);
  std::int32_t one = 1;
  std::uint32_t number = 0;
  pmix_byte_object_t commits{};
  require(PMIx_Data_unpack(nullptr, &buffer, &number, &one, PMIX_UINT32), "PMIx_Data_unpack");
  require(PMIx_Data_unpack(nullptr, &buffer, &commits, &one, PMIX_BYTE_OBJECT), "PMIx_Data_unpack");
  const CString owner(commits.bytes);
  return {buffer.unpack_ptr, buffer.pack_ptr};
}

GroupShare share_of(Infos directives, bool spans_jobs) {
  GroupShare share{next_context_id()};
  if (const pmix_value_t* data = find_value(directives, PMIX_GROUP_ENDPT_DATA, PMIX_BYTE_OBJECT)) {
    share.data.assign(data->data.bo.bytes, data->data.bo.size);
    if (spans_jobs) share.data = without_commits(std::move(share.data));
  }
  InfoArray group_info;
  for (const pmix_info_t& directive : directives) {
    const pmix_value_t* list = find_value({&directive, 1}, PMIX_GROUP_INFO, PMIX_DATA_ARRAY);
    if (list == nullptr || list->data.darray->size == 0) continue;
    if (static_cast<const pmix_info_t*>(list->data.darray->array)->value.type == PMIX_PROC) group_info.copy(directive);
  }
  share.group_info = group_info.pack();
  return share;
}

void add_results(InfoArray& results, BytesView shares, bool wants_id) {
  Bytes data;
  for (Reader reader(shares); !reader.rest().empty();) {
    const auto share = reader.read<GroupShare>();
    if (const std::size_t id = share.id; wants_id && results.size() == 0)
      results.add(PMIX_GROUP_CONTEXT_ID, &id, PMIX_SIZE);
    if (wants_id) results.unpack(share.group_info);
    data += share.data;
  }
  if (!data.empty()) results.bytes(PMIX_GROUP_ENDPT_DATA, std::move(data));
}

/// Before 4.2.3, libpmix keeps timing a group after its upcall, and frees the request when the time is up. So the
/// daemon is to answer somewhat earlier, and an answer that is late all the same must be dropped.
class GroupLimit {
 public:
  explicit GroupLimit(Duration asked) : limit_(asked) {
    if (asked == Duration() || !LibpmixRelease::parse(PMIx_Get_version()).is_before(4, 2, 3)) return;
    limit_ -= 2 * margin;
    last_chance_ = Clock::now() + asked - margin;
  }

  Duration for_daemon() const { return limit_; }
  bool is_too_late() const { return Clock::now() > last_chance_; }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds margin{200};

  Duration limit_;
  Clock::time_point last_chance_ = Clock::time_point::max();
};

pmix_status_t on_group(pmix_group_operation_t operation, char* name, const pmix_proc_t* procs, std::size_t count,
                       const pmix_info_t* info, std::size_t info_count, pmix_info_cbfunc_t done, void* context) {
  const Infos directives(info, info_count);
  const auto who = participants_among({procs, count});
  const bool constructs = operation == PMIX_GROUP_CONSTRUCT;
  // An error that is returned reaches only the last rank to enter.
  if (!who || (!constructs && operation != PMIX_GROUP_DESTRUCT)) {
    done(unserved("a PMIx group whose members do not all list one another"), nullptr, 0, context, nullptr, nullptr);
    return PMIX_SUCCESS;
  }
  // After any answer but this status, release 5 repeats the upcall and then frees its request twice.
  if (!constructs && has_flag(directives, PMIX_GROUP_LOCAL_ONLY)) return PMIX_OPERATION_SUCCEEDED;
  const GroupLimit limit(limit_in(directives));
  auto conclude = [=, members = std::vector(procs, procs + count),
                   wants_id =
                       has_flag(directives, PMIX_GROUP_ASSIGN_CONTEXT_ID)](const Result<Buffer>& shares) mutable {
    if (limit.is_too_late()) return;
    auto results = std::make_unique<InfoArray>();
    if (shares.ok() && constructs) {
      add_results(*results, shares.value().view(), wants_id);
      results->procs(PMIX_GROUP_MEMBERSHIP, members);
    }
    lend(std::move(results), status_of(shares, PMIX_ERR_UNREACH), done, context);
  };
  enter_fence({{*who, series_of_group(name)}, constructs, limit.for_daemon()},
              constructs ? encode(share_of(directives, who->size() > 1)) : "", std::move(conclude));
  return PMIX_SUCCESS;
}

}  // namespace

void add_fence_upcalls(pmix_server_module_t& table) {
  table.fence_nb = on_fence;
  table.connect = on_connect;
  table.disconnect = on_connect;
  table.group = on_group;
}

}  // namespace muster::pmix
