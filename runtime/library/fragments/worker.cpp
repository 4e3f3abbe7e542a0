#include "runtime/library/fragments/worker.hpp"

namespace muster::library {

namespace {

constexpr std::size_t full_batch_bytes = std::size_t{256} << 10;
/// Log lines are dropped, and counted, while this much waits for a client that makes no progress.
constexpr std::size_t most_backlog_for_lines = std::size_t{64} << 20;

}  // namespace

void Worker::enroll(const std::string& id, detail::Work::Decoder decoder) {
  if (classes_.emplace(id, decoder).first->second != decoder)
    throw usage_error(concat("two job classes have the id '", id, "'"), "give each class an id of its own");
}

Result<std::unique_ptr<detail::Work>> Worker::make_work(const std::string& id, BytesView data) const {
  const auto decoder = classes_.find(id);
  if (decoder == classes_.end())
    return Error(concat("the job class '", id, "' is unknown there"), "call World::enroll() for it on every rank");
  try {
    return decoder->second(data);
  } catch (...) {
    return current_error().at(concat("decoding a job of class '", id, "'"));
  }
}

void Worker::arrive(Rank client, const Offer& offer, const Buffer& data) {
  auto session =
      std::make_shared<Session>(client, offer.execution, offer.count, make_work(offer.job_class, data.view()));
  tell(*session, Accepted{pool_.threads()});
  engagements_[{client, offer.execution}].session = std::move(session);
}

void Worker::arrive(Rank client, Assignment assignment) {
  const auto engagement = engagements_.find({client, assignment.execution});
  Reader::require(engagement != engagements_.end(), "it assigns fragments of an unknown job");
  const auto& session = engagement->second.session;
  for (const IdSet::Range range : assignment.plain.ranges()) pool_.add({session, range});
  for (Target& target : assignment.buffered) {
    const IdSet::Range one{target.index, target.index + 1};
    pool_.add({session, one, {}, std::move(target)});
  }
}

void Worker::arrive(Rank client, Withdrawal withdrawal) {
  const auto ended = engagements_.extract({client, withdrawal.execution});
  Reader::require(!ended.empty(), "it withdraws an unknown job");
  pool_.cancel(*ended.mapped().session);
  tell(*ended.mapped().session, Stopped{});
}

void Worker::peer_lost(Rank client) {
  for (auto next = engagements_.lower_bound({client, 0}); next != engagements_.end() && next->first.first == client;
       next = engagements_.erase(next))
    pool_.cancel(*next->second.session);
}

void Worker::close() {
  for (const auto& [key, engagement] : std::exchange(engagements_, {})) pool_.cancel(*engagement.session);
}

void Worker::report(Pool::Output output) {
  const auto found = engagements_.find({output.session->client, output.session->execution});
  if (found == engagements_.end()) return;
  Engagement& engagement = found->second;
  engagement.busy += output.busy;
  if (auto* result = std::get_if<Pool::Encoded>(&output.content))
    add_result(engagement, output.index, std::move(*result));
  if (auto* line = std::get_if<LogLine>(&output.content)) add_line(engagement, std::move(*line));
  if (const auto* why = std::get_if<Error>(&output.content)) tell(*output.session, Fault{output.index, *why});
}

void Worker::add_result(Engagement& engagement, std::uint32_t index, Pool::Encoded result) {
  if (!result.region.empty()) {
    try {
      peers_.memory_of(engagement.session->client).fill(result.region, std::move(result.buffer));
    } catch (const Error& why) {
      return tell(*engagement.session, Fault{index, why});
    }
  }
  engagement.results.write(index, result.value);
  engagement.result_bytes += sizeof index + result.value.size();
  if (engagement.result_bytes >= full_batch_bytes) flush(engagement);
}

void Worker::add_line(Engagement& engagement, LogLine line) {
  if (peers_.backlog(engagement.session->client) > most_backlog_for_lines) {
    ++engagement.dropped_lines;
  } else {
    tell(*engagement.session, std::move(line));
  }
}

void Worker::flush() {
  for (auto& [key, engagement] : engagements_) flush(engagement);
}

void Worker::flush(Engagement& engagement) {
  if (std::exchange(engagement.result_bytes, 0) == 0) return;
  if (const std::size_t dropped = std::exchange(engagement.dropped_lines, 0))
    tell(*engagement.session, LogLine{Severity::warning, concat(dropped, " lines came too fast, and were dropped")});
  tell(*engagement.session, Results{std::exchange(engagement.busy, {})},
       Buffer(std::exchange(engagement.results, {}).take()));
}

void Worker::tell(const Session& session, decltype(Report::news) news, Buffer payload) {
  peers_.send(session.client, Report{session.execution, std::move(news)}, std::move(payload));
}

}  // namespace muster::library
