// Answers the head's questions about this host: its hardware, its components and what it can reach. None needs a job.
#pragma once

#include "framework/toolbox/in_flight.hpp"
#include "runtime/daemon/context.hpp"

namespace muster::daemon {

class HostQuestions {
 public:
  using InquiryId = protocol::InquiryId;

  explicit HostQuestions(DaemonContext& context) : context_(context) {}

  // Each answers the inquiry, at once or from the loop. If it throws instead, the caller answers with the error.
  void answer(const protocol::TellResources& question, InquiryId inquiry);
  void answer(const protocol::TellTopology& question, InquiryId inquiry);
  void answer(const protocol::TellDevices& question, InquiryId inquiry);
  void answer(const protocol::TellStatus& question, InquiryId inquiry);
  void answer(const protocol::TellUnused& question, InquiryId inquiry);
  void answer(const protocol::TryCoordinator& question, InquiryId inquiry);
  void answer(const protocol::Preflight& question, InquiryId inquiry);
  void answer(protocol::Echo& question, InquiryId inquiry) { context_.answer(inquiry, std::move(question.bytes)); }

 private:
  DaemonContext& context_;
  InFlight in_flight_;
};

}  // namespace muster::daemon
