// How a dispatcher takes its results in, and winds down.
#include <algorithm>
#include <array>

#include "runtime/library/fragments/dispatcher.hpp"

namespace muster::library {

void Dispatcher::arrive(Rank from, Report report, const Buffer& payload) {
  const auto found = assignees_.find(from);
  Reader::require(found != assignees_.end(), "it is about a job that was not offered");
  Assignee& assignee = found->second;
  if (const auto* accepted = std::get_if<Accepted>(&report.news)) {
    queue([&assignee, threads = accepted->threads] { assignee.window = Window(std::max(threads, 1U)); });
  } else if (const auto* results = std::get_if<Results>(&report.news)) {
    take_results(from, *results, payload);
  } else if (const auto* fault = std::get_if<Fault>(&report.news)) {
    end(at_fragment(fault->why, from, fault->index));
  } else if (const auto* line = std::get_if<LogLine>(&report.news)) {
    print(from, *line);
  } else {
    assignee.stopped = true;
    finish_when_quiet();
  }
}

void Dispatcher::arrive(ThreadPool::Output output) {
  if (const auto* line = std::get_if<LogLine>(&output.content)) return print(self_, *line);
  --in_pool_;
  if (const auto* why = std::get_if<Error>(&output.content)) {
    end(at_fragment(*why, self_, output.index));
  } else {
    queue([this, index = output.index, busy = output.busy,
           action = std::get<detail::Work::Combine>(std::move(output.content))] {
      assignees_.at(self_).window.learn(1, busy);
      combine(self_, index, action);
    });
  }
  finish_when_quiet();
}

void Dispatcher::take_results(Rank from, const Results& results, const Buffer& payload) {
  Assignee& assignee = assignees_.at(from);
  std::vector<std::pair<std::uint32_t, Buffer>> plain;
  std::size_t count = 0;
  for (Reader reader(payload.view()); !reader.rest().empty(); ++count) {
    const auto index = reader.read<std::uint32_t>();
    const auto bytes = reader.read<BytesView>();
    Buffer value = payload.slice(bytes.data() - payload.data(), bytes.size());
    if (const auto exposed = assignee.exposed_buffers.find(index); exposed != assignee.exposed_buffers.end()) {
      exposed->second.value = std::move(value);
      combine_if_complete(from, index);
    } else {
      plain.emplace_back(index, std::move(value));
    }
  }
  queue([this, from, &assignee, count, busy = results.busy, plain = std::move(plain)] {
    assignee.window.learn(count, busy);
    for (auto result = plain.begin(); result != plain.end() && !outcome_; ++result)
      combine(from, result->first, result->second);
  });
}

void Dispatcher::combine_if_complete(Rank from, std::uint32_t index) {
  Assignee& assignee = assignees_.at(from);
  const ExposedBuffer& exposed = assignee.exposed_buffers.at(index);
  if (!exposed.is_filled || !exposed.value) return;
  queue([this, from, index, &assignee, value = *exposed.value] {
    assignee.exposed_buffers.erase(index);
    combine(from, index, value);
  });
  finish_when_quiet();
}

void Dispatcher::combine(Rank from, std::uint32_t index, const Buffer& value) {
  combine(from, index, [&](const Fragment& fragment) { work().combine_encoded(fragment, value.view()); });
}

void Dispatcher::combine(Rank from, std::uint32_t index, const detail::Work::Combine& action) {
  IdSet& outstanding = assignees_.at(from).outstanding;
  if (!outstanding.contains(index)) throw at_fragment(Error("a result has come that was not asked for"), from, index);
  outstanding.erase(index);
  const auto buffer = buffers_.extract(index);
  const FragmentView::Place place{from, services_.directory.modex_of(from).host,
                                  [this](const LogLine& line) { print(self_, line); }};
  try {
    action(FragmentView(*execution_, index, buffer ? buffer.mapped() : std::span<char>(), place));
  } catch (...) {
    throw current_error().at(concat("combining fragment ", index));
  }
  ++combined_;
}

void Dispatcher::print(Rank from, const LogLine& line) const {
  constexpr std::array names{"debug", "info", "warning", "error"};
  const char* severity = names.at(static_cast<std::size_t>(std::min(line.severity, Severity::error)));
  services_.print(
      concat('[', services_.directory.modex_of(from).host, ", rank ", from, "] ", severity, ": ", line.text));
}

Error Dispatcher::at_fragment(const Error& why, Rank rank, std::uint32_t index) const {
  return why.at(concat("fragment ", index, " in ", services_.directory.describe(rank)));
}

bool Dispatcher::cancel() {
  if (outcome_) return false;
  end(cancelled_error());
  return true;
}

void Dispatcher::abandon() noexcept {
  if (done() || has_callback()) return;
  cancel();
  driver().wait_quietly_until([this] { return done(); });
}

void Dispatcher::end(Result<> outcome) {
  if (outcome_) return;
  outcome_ = std::move(outcome);
  actions_.clear();
  answer_timer_.reset();
  in_pool_ -= services_.pool.cancel(*execution_);
  for (const auto& [rank, assignee] : assignees_)
    if (rank != self_) services_.peers.send(rank, CloseExecution{execution_->id});
  finish_when_quiet();
}

void Dispatcher::finish_when_quiet() {
  if (outcome_ && !finishing_ && !done() && is_quiet()) finishing_ = driver().loop().after({}, [this] { finish(); });
}

/// With RDMA, a write to a revoked buffer breaks the link. So buffers stay open until no write can be under way.
bool Dispatcher::is_quiet() const {
  const auto under_way = [](const auto& exposed) { return exposed.second.value && !exposed.second.is_filled; };
  return in_pool_ == 0 && std::ranges::all_of(assignees_, [&](const auto& entry) {
           const auto& [rank, assignee] = entry;
           return assignee.exposed_buffers.empty() || services_.peers.is_lost(rank) ||
                  (assignee.stopped && std::ranges::none_of(assignee.exposed_buffers, under_way));
         });
}

void Dispatcher::finish() {
  const auto kept = shared_from_this();
  for (auto& [rank, assignee] : assignees_) assignee.exposed_buffers.clear();
  finishing_.reset();
  data_.reset();
  if (outcome_->ok()) {
    fulfil();
  } else {
    fail(outcome_->error());
  }
  services_.on_ended(execution_->id);
}

}  // namespace muster::library
