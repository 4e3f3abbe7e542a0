#include "runtime/job/hooks/hook.hpp"

#include <bit>
#include <cstring>
#include <muster/codec.hpp>

#include "framework/mca/guard.hpp"
#include "runtime/parameters/all.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::hooks {

namespace {

/// Added to jobhook_base_timeout, so that a hook that watches that limit itself can say what it was waiting for.
constexpr Duration time_to_explain = std::chrono::seconds(1);

struct ChildCall final : Interface {
  Handle process;
  Handle deadline;
  std::function<void(std::optional<Error>)> done;

  void finish(std::optional<Error> failure) {
    process.reset();
    deadline.reset();
    std::exchange(done, {})(std::move(failure));
  }
};

auto job_callback(const muster_jobhook& table, Stage stage) {
  if (stage == job_submitted) return table.job_submitted;
  if (stage == job_starting) return table.job_starting;
  return stage == job_ending ? table.job_ending : table.job_finished;
}

auto rank_callback(const muster_jobhook& table, Stage stage) {
  if (stage == rank_starting) return table.rank_starting;
  return stage == rank_forked ? table.rank_forked : table.rank_exited;
}

}  // namespace

const char* name_of(Stage stage) {
  constexpr std::array names{"wants",       "job_submitted", "job_starting", "rank_starting",
                             "rank_forked", "rank_exited",   "job_ending",   "job_finished"};
  return names.at(std::countr_zero(static_cast<unsigned>(stage)));
}

/// All that comes back from a callback's own process.
struct Hook::Effects {
  Bytes state;
  std::string report;
  /// Empty if the hook has not looked at them.
  std::vector<protocol::Program> programs;
  std::vector<std::string> lines;
  std::optional<Error> failure;
};

Hook::Hook(HookedJob& hooked, const mca::JobHook& component)
    : job_(hooked), component_(component), state_(table().state_size / sizeof(std::max_align_t) + 1) {
  // Value initialization may leave the padding of a long double as it is.
  std::memset(state_.data(), 0, state_.size() * sizeof(std::max_align_t));
}

bool Hook::serves(unsigned stages) const {
  stages &= ~skipped_;
  const auto has_job_callback = [&](Stage stage) { return (stages & stage) != 0 && job_callback(table(), stage); };
  const auto has_rank_callback = [&](Stage stage) { return (stages & stage) != 0 && rank_callback(table(), stage); };
  return std::ranges::any_of(std::array{job_submitted, job_starting, job_ending, job_finished}, has_job_callback) ||
         std::ranges::any_of(std::array{rank_starting, rank_forked, rank_exited}, has_rank_callback);
}

void Hook::restore(BytesView state) {
  if (state.size() != table().state_size)
    throw Error("it is another build than the head's", "install the same one on all hosts").at(place());
  std::memcpy(state_.data(), state.data(), state.size());
}

// ---- In this process

void Hook::invoke(Invocation& invocation, const Callback& callback) {
  invocation_ = &invocation;
  const auto thrown = mca::guard({mca::JobHook::framework, table().name}, callback);
  invocation_ = nullptr;
  if (thrown && !invocation.failure) invocation.failure = thrown;
}

void Hook::invoke(Invocation& invocation, RankHandle* rank) {
  invoke(invocation, [&] {
    if (rank != nullptr) return rank_callback(table(), invocation.stage)(this, rank);
    job_callback(table(), invocation.stage)(this);
  });
  const auto is_empty = [](const auto& program) { return program.second.arguments.empty(); };
  const bool has_emptied = std::ranges::any_of(invocation.programs, is_empty) ||
                           (invocation.stage == rank_starting && rank != nullptr && rank->command.arguments.empty());
  if (has_emptied && !invocation.failure) invocation.failure = Error("it has left a command with no word");
}

bool Hook::wants_job() {
  if (table().wants == nullptr) return true;
  Invocation invocation{wants};
  bool is_wanted = false;
  invoke(invocation, [&] { is_wanted = table().wants(this) != 0; });
  if (invocation.failure) throw invocation.failure->at(place());
  return is_wanted;
}

void Hook::call(Stage stage, RankHandle* rank) {
  if (!serves(stage)) return;
  Invocation invocation{.stage = stage, .is_in_child = stage == rank_forked};
  invoke(invocation, rank);
  if (invocation.failure) throw invocation.failure->at(place());
}

// ---- In a forked child

Handle Hook::call_in_child(Stage stage, std::function<void(std::optional<Error>)> done) {
  auto call = std::make_unique<ChildCall>();
  call->done = std::move(done);
  const Duration patience = job_.registry().parameters().duration(parameter::hook_timeout);
  call->deadline = job_.registry().services().loop.after(patience + time_to_explain, [=, this, &call = *call] {
    call.finish(Error(concat(name_of(stage), " did not return within ", wording::seconds(patience)),
                      concat(parameter::hook_timeout.name, " sets this limit"))
                    .at(place()));
  });
  const auto has_failed = std::make_shared<bool>();
  const BlockingWork work{.run =
                              [this, stage, has_failed] {
                                const Effects effects = run_in_child(stage);
                                *has_failed = effects.failure.has_value();
                                return encode(effects);
                              },
                          .takes_its_group_along = [has_failed] { return *has_failed; }};
  call->process = job_.offload(
      work, [this, stage, &call = *call](const Result<Bytes>& result) { call.finish(take_effects(stage, result)); });
  return call;
}

Hook::Effects Hook::run_in_child(Stage stage) {
  Invocation invocation{.stage = stage, .is_in_child = true};
  invoke(invocation, nullptr);
  Effects effects{state(), report_, {}, std::move(invocation.lines), invocation.failure};
  if (!invocation.programs.empty() && !invocation.failure) effects.programs = job_.programs();
  return effects;
}

std::optional<Error> Hook::take_effects(Stage stage, const Result<Bytes>& result) {
  if (!result.ok()) return result.error().at(name_of(stage)).at(place());
  auto effects = decode<Effects>(result.value());
  restore(effects.state);
  report_ = std::move(effects.report);
  if (!effects.programs.empty()) job_.programs() = std::move(effects.programs);
  for (const std::string& line : effects.lines) job_.print(line);
  return effects.failure ? std::optional(effects.failure->at(place())) : std::nullopt;
}

}  // namespace muster::hooks
