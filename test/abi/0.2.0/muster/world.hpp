// libmuster: collectives, channels and fragmented jobs for the ranks of a job. Link with `pkg-config muster`.
#pragma once

#include <chrono>
#include <cstdint>
#include <iterator>
#include <muster/codec.hpp>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "fragments.hpp"
#include "request.hpp"

#define MUSTER_EXPORT __attribute__((visibility("default")))

namespace muster {

class Frameworks;

inline constexpr Rank any_rank = ~Rank{0};

/// The memory of a plain value, or of the elements of a vector, string, array or span: to send from.
template <class Value>
BytesView bytes_of(const Value& value) {
  if constexpr (requires { std::span(value); }) {
    static_assert(std::is_trivially_copyable_v<std::remove_reference_t<decltype(*std::data(value))>>);
    return {reinterpret_cast<const char*>(std::data(value)), std::span(value).size_bytes()};
  } else {
    static_assert(std::is_trivially_copyable_v<Value> && !std::is_pointer_v<Value>, "use encode() for this type");
    return {reinterpret_cast<const char*>(&value), sizeof value};
  }
}

/// As bytes_of(), but to receive into.
template <class Value>
  requires std::ranges::borrowed_range<Value> || std::is_lvalue_reference_v<Value>
std::span<char> room_in(Value&& value) {
  if constexpr (requires { std::span(value); }) {
    static_assert(!std::is_const_v<std::remove_reference_t<decltype(*std::data(value))>>, "its elements are const");
  } else {
    static_assert(!std::is_const_v<std::remove_reference_t<Value>>, "it is const");
  }
  const BytesView bytes = bytes_of(value);
  return {const_cast<char*>(bytes.data()), bytes.size()};  // NOLINT(*-const-cast): the value is not const
}

namespace detail {

template <class Value>
Value decode_contribution(const Buffer& part) {
  try {
    return decode<Value>(part.view());
  } catch (const Error& why) {
    throw Error(concat("another rank's value is not of this type: ", why.cause()),
                "give a collective the same type on all ranks");
  }
}

}  // namespace detail

/// This process among the ranks of its job. Make one, and use it and its requests from one thread at a time. Data
/// moves and callbacks run only inside progress() and the calls that wait. Failures are thrown as Error.
class World {
 public:
  struct Host {
    std::string name;
    std::vector<Rank> ranks;
  };

  /// Joins the job through PMIx, together with all other ranks. With no launcher, this is a world of one.
  MUSTER_EXPORT World();
  /// Cancels what is open, and serves until all other ranks have left too. Unwinding from an exception, it leaves at
  /// once, and the others take this rank for lost.
  MUSTER_EXPORT ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  MUSTER_EXPORT Rank rank() const;
  MUSTER_EXPORT std::uint32_t size() const;
  /// The resource plan, in the order of the hosts' lowest ranks.
  MUSTER_EXPORT const std::vector<Host>& hosts() const;
  MUSTER_EXPORT const std::string& host_of(Rank rank) const;
  /// Whether this rank has learnt that the other has left or is lost.
  MUSTER_EXPORT bool is_gone(Rank rank) const;

  /// Moves data and runs callbacks. If there is nothing to do, waits up to `patience` for something.
  MUSTER_EXPORT void progress(std::chrono::microseconds patience = {});
  /// Makes progress until the condition holds.
  MUSTER_EXPORT void wait_until(const std::function<bool()>& condition);

  // Collectives. All ranks start the same ones in the same order, and any number may be open. A value is anything
  // that <muster/codec.hpp> can encode, of any size on each rank. It is copied at once.

  MUSTER_EXPORT Request<> start_barrier();
  void barrier() { start_barrier().wait(); }

  /// Gives the root's value. The other ranks' values are not used.
  template <class Value>
  Request<Value> start_broadcast(Rank root, const Value& value = {}) {
    return {broadcast_bytes(root, rank() == root ? encode(value) : Bytes()),
            [](const detail::Pending& pending) { return detail::decode_contribution<Value>(pending.parts().at(0)); }};
  }
  template <class Value>
  Value broadcast(Rank root, const Value& value = {}) {
    return start_broadcast(root, value).wait();
  }

  /// Gives every rank's value, in rank order.
  template <class Value>
  Request<std::vector<Value>> start_allgather(const Value& value) {
    return {allgather_bytes(encode(value)), [](const detail::Pending& pending) {
              std::vector<Value> values;
              values.reserve(pending.parts().size());
              for (const Buffer& part : pending.parts()) values.push_back(detail::decode_contribution<Value>(part));
              return values;
            }};
  }
  template <class Value>
  std::vector<Value> allgather(const Value& value) {
    return start_allgather(value).wait();
  }

  // Channels. Messages keep their order for each sender and tag. A buffer is borrowed until its request completes.

  /// Refuses, by returning nothing, while runtime_library_send_limit bytes are waiting for that rank to receive them.
  /// The request completes when the buffer is free again.
  [[nodiscard]] MUSTER_EXPORT std::optional<Request<>> try_send(Rank to, Tag tag, BytesView data);
  /// As try_send(), but makes progress until there is room instead of refusing.
  MUSTER_EXPORT Request<> send(Rank to, Tag tag, BytesView data);
  /// `from` may be any_rank. A message that is too large for the buffer is dropped whole, and the request fails.
  MUSTER_EXPORT Request<Receipt> receive(Rank from, Tag tag, std::span<char> buffer);

  // Fragmented jobs; see fragments.hpp. A rank works for the others whenever it makes progress.

  /// Lets this rank compute fragments of that class for others. Call it before anything that makes progress.
  template <class Job>
  void enroll() {
    enroll_work(std::string(Job::id), &detail::WorkOf<Job>::decode);
  }
  /// The job is borrowed until the execution completes. The first fragment that throws ends it.
  template <class Job>
  Execution start_execute(Job& job, std::uint32_t fragments, Schedule schedule = Schedule::cluster) {
    return {execute_work(std::make_unique<detail::WorkOf<Job&>>(job), fragments, schedule), detail::read_nothing};
  }
  template <class Job>
  void execute(Job& job, std::uint32_t fragments, Schedule schedule = Schedule::cluster) {
    start_execute(job, fragments, schedule).wait();
  }
  /// Works for the others until each of them has called serve() as often, has left or is lost.
  MUSTER_EXPORT void serve();

  /// For the components of the application's own frameworks; see <muster/framework.hpp>.
  MUSTER_EXPORT Frameworks& frameworks();

 private:
  using Started = std::shared_ptr<detail::Pending>;
  MUSTER_EXPORT Started broadcast_bytes(Rank root, Bytes data);
  MUSTER_EXPORT Started allgather_bytes(Bytes data);
  MUSTER_EXPORT void enroll_work(const std::string& id, detail::Work::Decoder decoder);
  MUSTER_EXPORT Started execute_work(std::unique_ptr<detail::Work> work, std::uint32_t fragments, Schedule schedule);

  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace muster

#undef MUSTER_EXPORT
