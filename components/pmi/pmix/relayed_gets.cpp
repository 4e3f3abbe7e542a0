#include "relayed_gets.hpp"

#include "framework/toolbox/system_files.hpp"
#include "layout.hpp"

namespace muster::pmix {
namespace {

/// The key that the get asks for, if it is about a rank's place in its job, and otherwise null. place_of() has these
/// keys and two more, which no client asks its server for.
const char* place_asked_for(const Client& client, const Buffer& get) {
  constexpr std::array keys{PMIX_LOCAL_RANK, PMIX_NODE_RANK, PMIX_APPNUM, PMIX_APP_RANK, PMIX_GLOBAL_RANK};
  if (client.greeting().format != WireFormat::varint || get.view().find("pmix.") == BytesView::npos) return nullptr;
  const auto* key = std::ranges::find_if(keys, [&](const char* one) { return asks_for(get.view(), one); });
  return key == keys.end() ? nullptr : *key;
}

/// What the full tables would say of the rank.
Bytes place_of(const Job& job, Rank rank) {
  const JobDetails& details = details_of(job);
  const auto host = job.host_of(rank);
  const auto local_rank = job.ranks_on(host).count_below(rank);
  const auto program = job.program_of(rank);
  return PackedValues({job.name(), rank})
      .text(PMIX_HOSTNAME, job.host_name(host))
      .number(PMIX_NODEID, PMIX_UINT32, details.node_id(host))
      .number(PMIX_LOCAL_RANK, PMIX_UINT16, static_cast<std::uint16_t>(local_rank))
      .number(PMIX_NODE_RANK, PMIX_UINT16, static_cast<std::uint16_t>(details.first_node_rank(host) + local_rank))
      .number(PMIX_APPNUM, PMIX_UINT32, program)
      .number(PMIX_APP_RANK, PMIX_PROC_RANK, job.ranks_of_program(program).count_below(rank))
      .number(PMIX_GLOBAL_RANK, PMIX_PROC_RANK, details.rank_offset() + rank)
      .bytes();
}

/// A client looks for a rank's host name only in the data that it has. So without tables, the name is added to each
/// reply with that rank's data.
SharedGets::Addition host_for(const Job& job, Tables tables) {
  if (tables != Tables::none) return {};
  return [&job](Rank rank) {
    return PackedValues({job.name(), rank}).text(PMIX_HOSTNAME, job.host_name(job.host_of(rank))).bytes();
  };
}

/// A get with a time limit of its own. In libpmix, all of a host's gets for one rank share the limit of the first.
class LimitedGet : public std::enable_shared_from_this<LimitedGet> {
 public:
  LimitedGet(Client& client, Tag tag, Buffer body, SharedGets& shared, std::shared_ptr<const Rank> owner)
      : client_(client), tag_(tag), body_(std::move(body)), shared_(shared), owner_(std::move(owner)) {}

  void start(Loop& loop, Duration limit, IdSet& overdue_owners) {
    if (limit != Duration()) {
      timer_ = loop.after(limit, [this, &overdue_owners] {
        overdue_owners.insert(*owner_);
        is_answered_ = true;
        client_.answer(tag_, PMIX_ERR_TIMEOUT);
      });
    }
    ask();
  }

 private:
  /// The Client's interceptor keeps this object alive for as long as libpmix has the request.
  void ask() { client_.intercept(tag_, body_, std::bind_front(&LimitedGet::conclude, shared_from_this())); }

  void conclude(const std::optional<Buffer>& reply) {
    shared_.forget();
    if (is_answered_ || !reply) return;
    if (reply->view().starts_with(status_reply(PMIX_ERR_TIMEOUT, client_.greeting().format))) return ask();
    client_.reply(tag_, shared_.with_addition(client_, *owner_, *reply));
  }

  Client& client_;
  Tag tag_;
  Buffer body_;
  SharedGets& shared_;
  std::shared_ptr<const Rank> owner_;
  Handle timer_;
  bool is_answered_ = false;
};

void reply_with(Client& client, Tag tag, const Bytes& values) {
  client.reply(tag, Buffer(status_reply(PMIX_SUCCESS, WireFormat::varint) + values));
}

}  // namespace

RelayedGets::RelayedGets(Loop& loop, const Job& job, ExtendedPmiServices& services, ServerProcess& server,
                         const IdSet& exited, Tables tables)
    : loop_(loop),
      job_(job),
      services_(services),
      server_(server),
      exited_(exited),
      name_(job.name()),
      local_ranks_(job.ranks_on(job.local_host().value_or(0))),
      shared_(job.size(), host_for(job, tables)) {}

void RelayedGets::get(Client& client, Tag tag, const PmixRequest& request, const Buffer& body) {
  const auto& [job, owner] = request.procs.front();
  if (job != name_) return get_from_other_job(client, tag, request.procs.front(), body);
  if (owner >= job_.size()) {
    const bool wants_topology =
        client.greeting().format == WireFormat::varint && asks_for(body.view(), PMIX_HWLOC_XML_V2);
    return wants_topology ? get_topology(client, tag) : client.forward(tag, body);
  }
  if (place_asked_for(client, body) != nullptr) return reply_with(client, tag, place_of(job_, owner));
  if (local_ranks_.contains(owner) && !committed_.contains(owner)) {
    if (exited_.contains(owner)) return client.answer(tag, PMIX_ERR_NOT_FOUND);
    return client.forward_awaiting(owner, tag, body);
  }
  if (auto limited = hold_if_limited(owner, request.limit)) {
    return std::make_shared<LimitedGet>(client, tag, body, shared_, std::move(limited))
        ->start(loop_, request.limit, overdue_owners_);
  }
  const bool is_alike_for_all = owner != client.rank() && !request.refreshes;
  if (is_alike_for_all) {
    shared_.get(client, tag, owner, body);
  } else {
    client.forward(tag, body);
  }
}

/// Returns a token for a LimitedGet to hold, if the get must be one: the owner is on another host, and this get or one
/// that still waits for that owner has a time limit. So must all gets for an owner for which one has timed out: that
/// get's direct modex may outlive the rank that asked, and would fail any get that joined it.
std::shared_ptr<const Rank> RelayedGets::hold_if_limited(Rank owner, Duration limit) {
  if (overdue_owners_.contains(owner)) return std::make_shared<const Rank>(owner);
  if (const auto known = limited_owners_.find(owner); known != limited_owners_.end()) {
    if (auto held = known->second.lock()) return held;
    limited_owners_.erase(known);
  }
  if (limit == Duration() || local_ranks_.contains(owner)) return nullptr;
  auto held = std::make_shared<const Rank>(owner);
  limited_owners_[owner] = held;
  return held;
}

/// Open MPI 5 asks for the topology if its libpmix is older than 5. Newer clients are given it at the start.
void RelayedGets::get_topology(Client& client, Tag tag) {
  services_.topology([this, waiting = client.weak_from_this(), tag](const Result<std::string>& file) {
    const auto asker = waiting.lock();
    if (!asker) return;
    const auto xml = file.ok() ? contents_of(file.value()) : std::nullopt;
    if (!xml) return asker->answer(tag, PMIX_ERR_NOT_FOUND);
    reply_with(*asker, tag, PackedValues({name_, PMIX_RANK_WILDCARD}).text(PMIX_HWLOC_XML_V2, *xml).bytes());
  });
}

/// libpmix answers a get for a job's facts at once, from what it has. So it is told of the job first.
void RelayedGets::get_from_other_job(Client& client, Tag tag, const Proc& owner, Buffer body) {
  const char* place = place_asked_for(client, body);
  const auto other = job_named(name_, owner.job);
  const auto waiting = client.weak_from_this();
  if (other && owner.rank <= PMIX_RANK_VALID && place != nullptr) {
    return services_.describe(*other, [waiting, tag, rank = owner.rank](const Result<std::shared_ptr<const Job>>& job) {
      const auto asker = waiting.lock();
      if (!asker) return;
      if (!job.ok() || rank >= job.value()->size()) return asker->answer(tag, PMIX_ERR_NOT_FOUND);
      reply_with(*asker, tag, place_of(*job.value(), rank));
    });
  }
  // A client of release 4.2 leaves out which rank it means. With the key cut off, it is given the places of all ranks.
  if (place != nullptr) body = body.slice(0, body.size() - packed_count(1).size() - packed_text(place).size());
  if (!other || introduced_.contains(*other)) return client.forward(tag, body);
  server_.call(to_server::Introduce{*other}, [this, id = *other, waiting, tag, body](const Result<Buffer>& outcome) {
    if (outcome.ok()) introduced_.insert(id);
    const auto asker = waiting.lock();
    if (!asker) return;
    if (outcome.ok()) {
      asker->forward(tag, body);
    } else {
      asker->answer(tag, PMIX_ERR_NOT_FOUND);
    }
  });
}

}  // namespace muster::pmix
