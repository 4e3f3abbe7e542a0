// What a simulated rank does, step by step.
#pragma once

#include <functional>
#include <limits>
#include <muster/job.hpp>
#include <muster/loop.hpp>
#include <muster/pmi_extensions.hpp>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace muster::sim {

namespace step {

struct Sleep {
  Duration time;
};
struct SleepUntil {
  Duration time;
};
/// Writes line_of(rank, 0), line_of(rank, 1) and so on, as fast as its credit allows.
struct Print {
  std::uint32_t lines;
};
/// Copies its input to its output until the input ends.
struct Echo {};
struct Initialize {};
struct Finalize {};
/// A fence of the whole job. Each host checks what it gets, and its ranks exit with `failed_fence` if the fence fails.
struct Fence {
  bool with_data = true;
};
/// A barrier of the rank's own job and another. No host may have more than one of their ranks.
struct Meet {
  JobId other;
  /// Empty for all.
  IdSet its_ranks;
};
/// These five wait for their reply. The rank exits with `failed_request` if that is an error, or the wrong value.
struct Publish {
  std::string name;
  Bytes value;
};
/// Publishes a value for one lookup alone.
struct PublishOnce {
  std::string name;
  Bytes value;
};
struct Lookup {
  std::string name;
  /// None if the lookup must fail.
  std::optional<Bytes> expected;
  Duration patience{};
};
/// Gets the data of a rank of its own job, which must have started.
struct Fetch {
  Rank rank;
};
struct Spawn {
  /// From Cluster::install().
  std::string program;
  std::uint32_t count = 1;
  /// As --host takes them.
  std::string hosts;
};
/// Waits for the head's answer, and exits with `failed_request` if that is an error.
struct Call {
  pmi_call::Any call;
};
/// Shows the test what the rank's pmi session sees.
struct Inspect {
  std::function<void(const Job&, ExtendedPmiServices&)> look;
};
/// Waits until the rank has had that signal so many times since its start.
struct AwaitSignal {
  int number;
  std::uint32_t count = 1;
};
struct IgnoreTermination {};
struct Exit {
  int code;
  /// After so many restarts the rank passes this step over.
  std::uint32_t attempts = std::numeric_limits<std::uint32_t>::max();
};

}  // namespace step

inline constexpr int failed_fence = 77;
inline constexpr int failed_request = 78;

inline std::string line_of(Rank rank, std::uint32_t number) {
  return concat("rank ", rank, " line ", number, std::string(1000, '.'), '\n');
}

using Step =
    std::variant<step::Sleep, step::SleepUntil, step::Print, step::Echo, step::Initialize, step::Finalize, step::Fence,
                 step::Meet, step::Publish, step::PublishOnce, step::Lookup, step::Fetch, step::Spawn, step::Call,
                 step::Inspect, step::AwaitSignal, step::IgnoreTermination, step::Exit>;

/// A rank's steps. After the last it exits with 0.
using Script = std::function<std::vector<Step>(Rank)>;

inline Script all_do(const std::vector<Step>& steps) {
  return [steps](Rank /*rank*/) { return steps; };
}

}  // namespace muster::sim
