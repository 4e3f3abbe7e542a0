// Computes fragments for other ranks.
#pragma once

#include <map>

#include "runtime/library/fragments/pool.hpp"
#include "runtime/library/messaging/peers.hpp"

namespace muster::library {

class Worker {
 public:
  Worker(Peers& peers, Pool& pool) : peers_(peers), pool_(pool) {}

  /// Throws if another class has the id.
  void enroll(const std::string& id, detail::Work::Decoder decoder);

  void arrive(Rank client, const Offer& offer, const Buffer& data);
  void arrive(Rank client, Assignment assignment);
  void arrive(Rank client, Withdrawal withdrawal);
  void peer_lost(Rank client);
  void close();

  /// Takes what the pool has computed. Results are gathered until flush().
  void report(Pool::Output output);
  void flush();

 private:
  struct Engagement {
    std::shared_ptr<Session> session;
    Writer results;
    std::size_t result_bytes = 0;
    std::chrono::nanoseconds busy{};
    std::size_t dropped_lines = 0;
  };

  Result<std::unique_ptr<detail::Work>> make_work(const std::string& id, BytesView data) const;
  void add_result(Engagement& engagement, std::uint32_t index, Pool::Encoded result);
  void add_line(Engagement& engagement, LogLine line);
  void flush(Engagement& engagement);
  void tell(const Session& session, decltype(Report::news) news, Buffer payload = {});

  Peers& peers_;
  Pool& pool_;
  std::map<std::string, detail::Work::Decoder> classes_;
  std::map<std::pair<Rank, ExecutionId>, Engagement> engagements_;
};

}  // namespace muster::library
