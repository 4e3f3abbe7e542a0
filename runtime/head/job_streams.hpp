// One job's output on its way from the daemons to the client, and its input on the way back.
#pragma once

#include <map>

#include "framework/toolbox/in_flight.hpp"
#include "runtime/head/dvm.hpp"
#include "runtime/head/submission.hpp"

namespace muster::head {

/// The head stores no output: credit goes from the client's writer to the daemons, and only passes through here.
class JobStreams {
 public:
  JobStreams(Dvm& dvm, JobId job, const Submission& submission, IdSet input_daemons)
      : dvm_(dvm), job_(job), submission_(submission), input_daemons_(std::move(input_daemons)) {}

  void output(const protocol::Output& header, Payload bytes);
  /// With `wants_receipt` the client hears when the ranks have taken the bytes.
  void input(Bytes bytes, bool wants_receipt);
  /// Gives a restarted job the input so far.
  void replay(const InputRecord& record);
  /// Tells the client when the rank that has standard input has started, and when it has ended.
  void follow_interactive_rank(Rank rank);
  /// The client has left, and will give no further credit.
  void client_left();

 private:
  void credit(DaemonId daemon, std::uint64_t block);

  Dvm& dvm_;
  JobId job_;
  const Submission& submission_;
  IdSet input_daemons_;
  /// The last block of each daemon that the client was asked to give credit for.
  std::map<DaemonId, std::uint64_t> awaiting_credit_;
  InFlight feeding_;
  Handle interactive_rank_;
};

}  // namespace muster::head
