// Computes fragments for other ranks.
#pragma once

#include <map>

#include "runtime/library/fragments/thread_pool.hpp"
#include "runtime/library/messaging/peers.hpp"

namespace muster::library {

class FragmentWorker {
 public:
  FragmentWorker(Peers& peers, ThreadPool& pool) : peers_(peers), pool_(pool) {}

  /// Throws if another class has the id.
  void enroll(const std::string& id, detail::Work::Decoder decoder);

  void arrive(Rank client, const OpenExecution& opening, const Buffer& data);
  void arrive(Rank client, AssignFragments assignment);
  void arrive(Rank client, CloseExecution closing);
  void peer_lost(Rank client);
  void close();

  /// Takes what the pool has computed. Results are gathered until flush().
  void report(ThreadPool::Output output);
  void flush();

 private:
  struct ServedExecution {
    std::shared_ptr<ExecutionState> execution;
    Writer results;
    std::size_t result_bytes = 0;
    std::chrono::nanoseconds busy{};
    std::size_t dropped_lines = 0;
  };

  Result<std::unique_ptr<detail::Work>> make_work(const std::string& id, BytesView data) const;
  void add_result(ServedExecution& served, std::uint32_t index, ThreadPool::Encoded result);
  void add_line(ServedExecution& served, LogLine line);
  void flush(ServedExecution& served);
  void tell(const ExecutionState& execution, decltype(Report::news) news, Buffer payload = {});

  Peers& peers_;
  ThreadPool& pool_;
  std::map<std::string, detail::Work::Decoder> classes_;
  std::map<std::pair<Rank, ExecutionId>, ServedExecution> served_;
};

}  // namespace muster::library
