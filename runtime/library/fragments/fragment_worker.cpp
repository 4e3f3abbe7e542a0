#include "runtime/library/fragments/fragment_worker.hpp"

namespace muster::library {

namespace {

constexpr std::size_t full_batch_bytes = std::size_t{256} << 10;
/// Log lines are dropped, and counted, while this much waits for a client that makes no progress.
constexpr std::size_t most_backlog_for_lines = std::size_t{64} << 20;

}  // namespace

void FragmentWorker::enroll(const std::string& id, detail::Work::Decoder decoder) {
  if (classes_.emplace(id, decoder).first->second != decoder)
    throw usage_error(concat("two job classes have the id '", id, "'"), "give each class an id of its own");
}

Result<std::unique_ptr<detail::Work>> FragmentWorker::make_work(const std::string& id, BytesView data) const {
  const auto decoder = classes_.find(id);
  if (decoder == classes_.end())
    return Error(concat("the job class '", id, "' is unknown there"), "call World::enroll() for it on every rank");
  try {
    return decoder->second(data);
  } catch (...) {
    return current_error().at(concat("decoding a job of class '", id, "'"));
  }
}

void FragmentWorker::arrive(Rank client, const OpenExecution& opening, const Buffer& data) {
  auto execution = std::make_shared<ExecutionState>(client, opening.execution, opening.count,
                                                    make_work(opening.job_class, data.view()));
  tell(*execution, Accepted{pool_.threads()});
  served_[{client, opening.execution}].execution = std::move(execution);
}

void FragmentWorker::arrive(Rank client, AssignFragments assignment) {
  const auto served = served_.find({client, assignment.execution});
  Reader::require(served != served_.end(), "it assigns fragments of an unknown job");
  const auto& execution = served->second.execution;
  for (const IdSet::Range range : assignment.plain.ranges()) pool_.add({execution, range});
  for (ResultTarget& target : assignment.buffered) {
    const IdSet::Range one{target.index, target.index + 1};
    pool_.add({execution, one, {}, std::move(target)});
  }
}

void FragmentWorker::arrive(Rank client, CloseExecution closing) {
  const auto ended = served_.extract({client, closing.execution});
  Reader::require(!ended.empty(), "it withdraws an unknown job");
  pool_.cancel(*ended.mapped().execution);
  tell(*ended.mapped().execution, Stopped{});
}

void FragmentWorker::peer_lost(Rank client) {
  for (auto next = served_.lower_bound({client, 0}); next != served_.end() && next->first.first == client;
       next = served_.erase(next))
    pool_.cancel(*next->second.execution);
}

void FragmentWorker::close() {
  for (const auto& [key, served] : std::exchange(served_, {})) pool_.cancel(*served.execution);
}

void FragmentWorker::report(ThreadPool::Output output) {
  const auto found = served_.find({output.execution->client, output.execution->id});
  if (found == served_.end()) return;
  ServedExecution& served = found->second;
  served.busy += output.busy;
  if (auto* result = std::get_if<ThreadPool::Encoded>(&output.content))
    add_result(served, output.index, std::move(*result));
  if (auto* line = std::get_if<LogLine>(&output.content)) add_line(served, std::move(*line));
  if (const auto* why = std::get_if<Error>(&output.content)) tell(*output.execution, Fault{output.index, *why});
}

void FragmentWorker::add_result(ServedExecution& served, std::uint32_t index, ThreadPool::Encoded result) {
  if (!result.region.empty()) {
    try {
      peers_.memory_of(served.execution->client).fill(result.region, std::move(result.buffer));
    } catch (const Error& why) {
      return tell(*served.execution, Fault{index, why});
    }
  }
  served.results.write(index, result.value);
  served.result_bytes += sizeof index + result.value.size();
  if (served.result_bytes >= full_batch_bytes) flush(served);
}

void FragmentWorker::add_line(ServedExecution& served, LogLine line) {
  if (peers_.backlog(served.execution->client) > most_backlog_for_lines) {
    ++served.dropped_lines;
  } else {
    tell(*served.execution, std::move(line));
  }
}

void FragmentWorker::flush() {
  for (auto& [key, served] : served_) flush(served);
}

void FragmentWorker::flush(ServedExecution& served) {
  if (std::exchange(served.result_bytes, 0) == 0) return;
  if (const std::size_t dropped = std::exchange(served.dropped_lines, 0))
    tell(*served.execution, LogLine{Severity::warning, concat(dropped, " lines came too fast, and were dropped")});
  tell(*served.execution, Results{std::exchange(served.busy, {})}, Buffer(std::exchange(served.results, {}).take()));
}

void FragmentWorker::tell(const ExecutionState& execution, decltype(Report::news) news, Buffer payload) {
  peers_.send(execution.client, Report{execution.id, std::move(news)}, std::move(payload));
}

}  // namespace muster::library
