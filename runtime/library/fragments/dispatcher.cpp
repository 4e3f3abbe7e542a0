// How a dispatcher gives out its fragments.
#include "runtime/library/fragments/dispatcher.hpp"

#include <algorithm>

namespace muster::library {

namespace {

/// A rank that makes no progress is not sent ever more jobs, unless their schedule names that rank.
constexpr std::uint32_t most_unanswered = 16;
/// Each result buffer is registered with the transport, and takes memory on the worker.
constexpr std::uint32_t most_buffers_a_thread = 4;

}  // namespace

Dispatcher::Dispatcher(DispatchServices& services, ExecutionId id, std::unique_ptr<detail::Work> work,
                       std::uint32_t count, Schedule schedule)
    : Promise(services.driver),
      services_(services),
      self_(services.directory.rank()),
      schedule_(schedule),
      execution_(std::make_shared<ExecutionState>(self_, id, count, std::move(work))) {
  assignees_[self_].window = Window(services.pool.threads());
}

void Dispatcher::begin() {
  actions_.emplace_back([this] {
    if (schedule_ == Schedule::once_per_host && execution_->count != services_.directory.hosts().size()) {
      throw usage_error(concat("a job that runs once per host has ", execution_->count, " fragments, and there are ",
                               services_.directory.hosts().size(), " hosts"),
                        "give it World::hosts().size() fragments");
    }
    if (schedule_ == Schedule::cluster) open_on_all_ranks();
    if (schedule_ == Schedule::cluster || schedule_ == Schedule::local)
      backlog_.share(IdSet::between(std::exchange(placed_, execution_->count), execution_->count));
  });
  step();
}

void Dispatcher::queue(Callback action) {
  if (outcome_) return;
  actions_.push_back(std::move(action));
  if (!std::exchange(step_due_, true)) driver().defer([this, kept = shared_from_this()] { step(); });
}

/// step_due_ stays set throughout, so a combine() that waits for something does not enter this again.
void Dispatcher::step() {
  try {
    while (!outcome_ && !actions_.empty()) {
      const Callback action = std::move(actions_.front());
      actions_.pop_front();
      action();
    }
    if (!outcome_ && combined_ == execution_->count) end({});
    if (!outcome_) {
      place_ahead();
      for (auto& [rank, assignee] : assignees_) refill(rank, assignee);
    }
  } catch (...) {
    end(current_error());
  }
  step_due_ = false;
}

/// A first fragment is kept for each rank, or the client would finish a short job alone before any other had answered.
void Dispatcher::open_on_all_ranks() {
  const std::uint32_t size = services_.directory.size();
  for (Rank next = 0; next < size && placed_ < execution_->count; ++next) {
    const Rank rank = (self_ + next) % size;
    const std::uint32_t unanswered = services_.unanswered[rank];
    if (services_.peers.is_lost(rank) || unanswered >= most_unanswered) continue;
    ensure_assignee(rank);
    if (unanswered == 0) backlog_.keep_for(rank, placed_++);
  }
  answer_timer_ = driver().loop().after(services_.answer_timeout, [this] {
    queue([this] {
      for (const auto& [rank, assignee] : assignees_) backlog_.share(backlog_.release(rank));
    });
  });
}

void Dispatcher::place_ahead() {
  while (placed_ < execution_->count && !backlog_.is_full()) place(placed_++);
}

void Dispatcher::place(std::uint32_t index) {
  const auto rank =
      schedule_ == Schedule::once_per_host ? rank_on_host(index) : work().assign(index, execution_->count);
  if (!rank)
    throw usage_error(concat("the job class '", work().id(), "' has no assign()"),
                      "add it, or choose another schedule");
  services_.directory.check_rank(*rank);
  if (services_.peers.is_lost(*rank)) return backlog_.share(IdSet::of(index));
  ensure_assignee(*rank);
  backlog_.keep_for(*rank, index);
}

Rank Dispatcher::rank_on_host(std::uint32_t index) const {
  const World::Host& host = services_.directory.hosts()[index];
  if (host.name == services_.directory.modex_of(self_).host) return self_;
  for (const Rank rank : host.ranks)
    if (!services_.peers.is_lost(rank)) return rank;
  throw Error(concat("fragment ", index, " has to run on ", host.name, ", whose ranks are all lost"));
}

void Dispatcher::ensure_assignee(Rank rank) {
  if (assignees_.contains(rank)) return;
  if (!data_) data_ = Buffer(work().data());
  check_size(data_->size(), "the job");
  assignees_[rank];
  ++services_.unanswered[rank];
  services_.peers.send(rank, OpenExecution{execution_->id, work().id(), execution_->count}, *data_);
}

void Dispatcher::refill(Rank rank, Assignee& assignee) {
  const std::uint32_t threads = assignee.window.threads();
  const std::uint32_t window = std::min(assignee.window.size(), has_buffers_ ? most_buffers_a_thread * threads : ~0U);
  const std::uint32_t load = assignee.outstanding.size();
  if (load >= window || services_.peers.is_lost(rank)) return;
  // Towards the end the shares shrink, so that all finish together.
  const auto share = std::max<std::uint32_t>(threads, backlog_.shared_count() / (2 * assignees_.size()));
  const IdSet fragments = backlog_.take(rank, window - load, share - std::min(share, load));
  if (fragments.empty()) return;
  assignee.outstanding.insert(fragments);
  if (rank == self_) {
    give_here(fragments);
  } else {
    give_there(rank, assignee, fragments);
  }
}

std::vector<std::uint32_t> Dispatcher::take_buffered(IdSet& fragments) {
  std::vector<std::uint32_t> buffered;
  for (const std::uint32_t index : fragments) {
    const std::span<char> buffer = work().result_buffer(index);
    if (buffer.empty()) continue;
    buffers_[index] = buffer;
    buffered.push_back(index);
    has_buffers_ = true;
  }
  for (const std::uint32_t index : buffered) fragments.erase(index);
  return buffered;
}

void Dispatcher::give_here(const IdSet& fragments) {
  IdSet plain = fragments;
  for (const std::uint32_t index : take_buffered(plain)) {
    services_.pool.add({execution_, {index, index + 1}, buffers_[index]});
    ++in_pool_;
  }
  for (const IdSet::Range range : plain.ranges()) {
    services_.pool.add({execution_, range});
    in_pool_ += range.end - range.first;
  }
}

void Dispatcher::give_there(Rank rank, Assignee& assignee, const IdSet& fragments) {
  AssignFragments assignment{execution_->id, fragments, {}};
  for (const std::uint32_t index : take_buffered(assignment.plain)) {
    ExposedBuffer& exposed = assignee.exposed_buffers[index];
    exposed.region = services_.peers.memory_of(rank).expose(buffers_[index], [this, rank, index, &exposed] {
      exposed.is_filled = true;
      combine_if_complete(rank, index);
    });
    assignment.buffered.push_back({index, buffers_[index].size(), exposed.region->key()});
  }
  services_.peers.send(rank, assignment);
}

void Dispatcher::peer_lost(Rank rank) {
  if (!assignees_.contains(rank)) return;
  // Queued behind the results that the rank has delivered, so that those are not computed again.
  queue([this, rank] { reassign_from(rank); });
  finish_when_quiet();
}

void Dispatcher::reassign_from(Rank rank) {
  IdSet orphans = backlog_.release(rank);
  orphans.insert(assignees_.at(rank).outstanding);
  assignees_.erase(rank);
  if (schedule_ != Schedule::once_per_host) return backlog_.share(orphans);
  for (const std::uint32_t index : orphans) place(index);
}

}  // namespace muster::library
