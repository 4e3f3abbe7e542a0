// What a simulated rank does, step by step.
#pragma once

#include <functional>
#include <muster/job.hpp>
#include <muster/loop.hpp>
#include <variant>
#include <vector>

namespace muster::sim {

namespace step {

struct Sleep {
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
};
struct IgnoreTermination {};
struct Exit {
  int code;
};

}  // namespace step

inline constexpr int failed_fence = 77;

inline std::string line_of(Rank rank, std::uint32_t number) {
  return concat("rank ", rank, " line ", number, std::string(1000, '.'), '\n');
}

using Step = std::variant<step::Sleep, step::Print, step::Echo, step::Initialize, step::Finalize, step::Fence,
                          step::Meet, step::IgnoreTermination, step::Exit>;

/// A rank's steps. After the last it exits with 0.
using Script = std::function<std::vector<Step>(Rank)>;

inline Script all_do(const std::vector<Step>& steps) {
  return [steps](Rank /*rank*/) { return steps; };
}

}  // namespace muster::sim
