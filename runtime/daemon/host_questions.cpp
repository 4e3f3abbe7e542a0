#include "runtime/daemon/host_questions.hpp"

#include <muster/plm.hpp>

#include "runtime/job/component_check.hpp"
#include "runtime/job/job_parameters.hpp"
#include "runtime/job/verdict.hpp"
#include "runtime/protocol/wording.hpp"

namespace muster::daemon {

using protocol::client::CheckRow;

namespace {

/// Less than the head waits for the answers to a Preflight.
constexpr Duration time_for_directory = std::chrono::milliseconds(1500);
/// Enough for the resolver to give up on two names.
constexpr Duration time_for_addresses = std::chrono::seconds(30);

CheckRow check_limits(Machine& machine, std::uint32_t slots) {
  const auto cores = static_cast<std::uint32_t>(machine.hardware().cores().size());
  if (const auto refusal = verdict::on_descriptor_limit(machine.descriptor_limit(), slots > 0 ? slots : cores, false))
    return {{}, "limits", refusal->cause(), refusal->remedy()};
  return {{}, "", wording::counted(cores, "core")};
}

}  // namespace

void HostQuestions::answer(const protocol::TellResources& question, InquiryId inquiry) {
  // The memory of like hosts differs by some pages, which would keep their answers from merging.
  constexpr std::uint64_t grain = std::uint64_t{16} << 20;
  const std::uint64_t memory = question.with_memory ? context_.machine.usable_memory() / grain * grain : 0;
  const protocol::HostResources resources{static_cast<std::uint32_t>(context_.machine.hardware().cores().size()),
                                          context_.registry.loadable("grpcomm"), memory,
                                          context_.tree().uplink().is_tunnelled()};
  context_.answer(inquiry, encode(resources));
}

void HostQuestions::answer(const protocol::TellTopology& /*question*/, InquiryId inquiry) {
  context_.answer(inquiry, context_.machine.hardware().topology());
}

void HostQuestions::answer(const protocol::TellDevices& question, InquiryId inquiry) {
  context_.devices.discover(question.lists,
                            [this, inquiry] { context_.answer(inquiry, encode(context_.devices.known().value())); });
}

void HostQuestions::answer(const protocol::TellStatus& question, InquiryId inquiry) {
  const auto send_status = [this, inquiry] {
    const auto gpus = static_cast<std::uint32_t>(context_.devices.known().value_or(Devices()).gpus.size());
    context_.answer(inquiry, encode(protocol::HostStatus{context_.machine.pid(), gpus}));
  };
  if (!question.devices) return send_status();
  context_.devices.discover(question.devices->lists, send_status);
}

void HostQuestions::answer(const protocol::TellUnused& question, InquiryId inquiry) {
  const JobParameters parameters(context_.registry, question.settings, context_.registry.services().print);
  std::vector<std::string> reasons;
  reasons.reserve(question.components.size());
  for (const mca::Wanted& wanted : question.components) {
    const bool is_needless = wanted.framework == Plm::framework && context_.overlay.launcher().started().empty();
    reasons.push_back(is_needless ? "" : mca::why_unused(parameters.registry(), wanted));
  }
  context_.answer(inquiry, encode(reasons));
}

void HostQuestions::answer(const protocol::TryCoordinator& question, InquiryId inquiry) {
  Machine& machine = context_.machine;
  const auto try_all = [&machine, offer = question.offer] {
    return encode(machine.answering_among(offer.addresses, offer.ports.at(0)));
  };
  in_flight_.add([&](const Callback& drop) {
    return machine.offload({try_all, "DNS", time_for_addresses}, [this, inquiry, drop](const Result<Bytes>& reached) {
      context_.answer(inquiry, reached);
      drop();
    });
  });
}

void HostQuestions::answer(const protocol::Preflight& question, InquiryId inquiry) {
  Machine& machine = context_.machine;
  CheckRow others = check_limits(machine, question.slots);
  if (others.failed_step.empty())
    others = check_components(context_.registry, question.required_hooks).value_or(others);
  in_flight_.add([&](const Callback& drop) {
    auto conclude = [this, inquiry, others, drop](const Result<Bytes>& directory) {
      const CheckRow row =
          directory.ok() ? others : CheckRow{{}, "directory", directory.error().cause(), directory.error().remedy()};
      context_.answer(inquiry, encode(row));
      drop();
    };
    return machine.offload(directory_check(machine, question.directory, time_for_directory), conclude);
  });
}

}  // namespace muster::daemon
