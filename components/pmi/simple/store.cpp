#include "store.hpp"

#include <muster/codec.hpp>

namespace muster::simple {
namespace {

constexpr std::size_t most_bytes_shared = std::size_t{1} << 30;

}  // namespace

Store::Store(const Job& job, PmiServices& services) : job_(job), services_(services) {
  for (const NamedValue& entry : services.inheritance()) table_.set(entry);
}

bool Store::put(NamedValue entry) {
  if (!table_.put(entry)) return false;
  unshared_.push_back(std::move(entry));
  return true;
}

void Store::enter_barrier(Rank rank, Passed passed) {
  if (has_lost_ranks_) return passed(false);
  in_barrier_.insert(rank);
  waiters_.push_back(std::move(passed));
  const std::vector<Participants> everyone{{.job = job_.id()}};
  services_.entered_fence(rank, everyone);
  if (!all_in_barrier()) return;
  services_.fence(everyone, encode(std::exchange(unshared_, {})), [this](const Result<std::vector<Buffer>>& shares) {
    leave_barrier(shares.ok() && merge(shares.value()));
  });
}

void Store::ranks_lost() {
  has_lost_ranks_ = true;
  // A barrier that all local ranks have entered may have ended well on other hosts, so the daemon decides it.
  if (!all_in_barrier()) leave_barrier(false);
}

void Store::give_up() {
  table_.clear();
  unshared_.clear();
  services_.failed(
      Error(os_error("cannot hold the ranks' PMI data", ENOMEM).cause(), "raise `ulimit -v`, or put less data"));
}

bool Store::all_in_barrier() const {
  return !in_barrier_.empty() && in_barrier_ == job_.ranks_on(job_.host_of(in_barrier_[0]));
}

bool Store::merge(const std::vector<Buffer>& shares) {
  try {
    for (const Buffer& share : shares) {
      for (NamedValue& entry : decode<std::vector<NamedValue>>(share.view())) {
        bytes_shared_ += cost_of(entry);
        if (bytes_shared_ > most_bytes_shared) throw Error("the job's ranks have put more than 1 GiB in all");
        table_.set(std::move(entry));
      }
    }
    return true;
  } catch (const Error& error) {
    services_.failed(error.at("PMI barrier"));
  } catch (const std::bad_alloc&) {
    give_up();
  }
  return false;
}

void Store::leave_barrier(bool passed) {
  in_barrier_ = {};
  for (const Passed& tell : std::exchange(waiters_, {})) tell(passed);
}

}  // namespace muster::simple
