// What a submission under --max-restarts carries from one attempt to the next.
//
// Each attempt is a job with an id of its own, so no message, fence or PMIx name of one can meet another's. Users see
// only the first one's id. These invariants hold:
// 1. An attempt starts only when all jobs of the one before have ended, with their output and their hooks.
// 2. The slots, cores and GPUs of a failed attempt stay held until the next one has them, so no queued job gets
//    between.
// 3. The next attempt waits until it is known which hosts are left and what they have, which the host timeout bounds.
// 4. It never waits for room, since it holds its other hosts. It takes a spare that has room now, or else all ends.
#pragma once

#include "runtime/head/dvm.hpp"
#include "runtime/protocol/client.hpp"

namespace muster::head {

/// A job's standard input so far, which each attempt gets from its start.
class InputRecord {
 public:
  static constexpr std::size_t most_bytes = std::size_t{16} << 20;

  /// An empty block ends the input. Returns false once there are too many bytes to keep, and ever after.
  bool add(BytesView bytes);
  bool is_whole() const { return is_whole_; }
  /// The last is empty if the input has ended.
  std::vector<Bytes> blocks() const;

 private:
  Bytes bytes_;
  bool has_ended_ = false;
  bool is_whole_ = true;
};

class Restarts {
 public:
  struct Next {
    placement::Placement placement;
    std::vector<protocol::client::Replacement> replaced;
  };

  /// Takes the request as it was submitted, before any hook has changed it.
  explicit Restarts(protocol::client::Submit request);

  const protocol::client::Submit& request() const { return request_; }
  std::uint32_t count() const { return count_; }
  bool is_any_left() const { return count_ < request_.spec.max_restarts; }
  void count_one() { ++count_; }
  InputRecord input;

  /// The hosts on which this attempt has failed.
  void blame(IdSet daemons) { blamed_ = std::move(daemons); }
  /// Takes over the attempt's placement, which is still held.
  void keep(placement::Placement placement) { kept_ = std::move(placement); }
  bool has_placement() const { return kept_.has_value(); }
  /// Whether hosts that have yet to reattach may be the job's, or be needed as spares.
  bool awaits_hosts(const Hosts& hosts) const;
  /// These two release the placement. The second throws if the job cannot run again.
  void release(placement::Pool& pool);
  Next place_again(Dvm& dvm, mca::Registry& registry);

 private:
  protocol::client::Submit request_;
  std::uint32_t count_ = 0;
  IdSet blamed_;
  /// The hosts on which attempts have failed: at least once, and at least twice.
  IdSet failed_once_;
  IdSet failed_twice_;
  std::optional<placement::Placement> kept_;
};

}  // namespace muster::head
