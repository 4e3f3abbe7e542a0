// The upcalls for events and for job control.
#include "control.hpp"

#include <csignal>

#include "upcalls.hpp"

namespace muster::pmix {
namespace {

struct Event {
  /// The job and the host of the server that has sent the event, and so has already told its own clients.
  JobId job = 0;
  std::uint32_t node_id = 0;
  pmix_status_t code = 0;
  Proc source;
  pmix_data_range_t range = 0;
  Bytes details;
};

/// The jobs that an event is for. Empty for the whole family: the user's job and all that it has spawned.
IdSet jobs_in(pmix_data_range_t range, Infos details) {
  if (range == PMIX_RANGE_NAMESPACE) return IdSet::of(served_job().id);
  std::span<const pmix_proc_t> targets;
  if (const pmix_value_t* one = find_value(details, PMIX_EVENT_CUSTOM_RANGE, PMIX_PROC)) targets = {one->data.proc, 1};
  const pmix_value_t* many = find_value(details, PMIX_EVENT_CUSTOM_RANGE, PMIX_DATA_ARRAY);
  if (many != nullptr && many->data.darray->type == PMIX_PROC)
    targets = {static_cast<const pmix_proc_t*>(many->data.darray->array), many->data.darray->size};
  IdSet jobs;
  for (const Participants& some : participants_among(targets).value_or(std::vector<Participants>()))
    jobs.insert(some.job);
  return jobs;
}

pmix_status_t on_event(pmix_status_t code, const pmix_proc_t* source, pmix_data_range_t range, pmix_info_t* info,
                       std::size_t count, pmix_op_cbfunc_t /*done*/, void* /*context*/) {
  const ServedJob& served = served_job();
  const bool stays_here = range == PMIX_RANGE_RM || range == PMIX_RANGE_LOCAL || range == PMIX_RANGE_PROC_LOCAL;
  if (stays_here || source->nspace != served.name) return PMIX_OPERATION_SUCCEEDED;
  InfoArray details;
  for (const pmix_info_t& detail : Infos(info, count)) {
    if (detail.value.type != PMIX_POINTER) details.copy(detail);
  }
  const Event event{served.id, served.host.node_id, code, {source->nspace, source->rank}, range, details.pack()};
  DaemonLink::instance().ask(pmi_call::Notify{jobs_in(range, details.view()), encode(event)}, [](const Result<>& sent) {
    if (!sent.ok())
      DaemonLink::instance().warn(concat("a PMIx event has not reached the other hosts: ", sent.error().what()));
  });
  return PMIX_OPERATION_SUCCEEDED;  // Release 4.2 does not wait for any other answer.
}

/// Nothing if the directives ask for no signal.
std::optional<pmi_call::Signal> signal_for(Infos directives) {
  if (has_flag(directives, PMIX_JOB_CTRL_KILL)) return {{.number = SIGKILL, .dismisses = true}};
  if (has_flag(directives, PMIX_JOB_CTRL_TERMINATE)) return {{.number = SIGTERM, .dismisses = true}};
  if (has_flag(directives, PMIX_JOB_CTRL_PAUSE)) return {{.number = SIGSTOP}};
  if (has_flag(directives, PMIX_JOB_CTRL_RESUME)) return {{.number = SIGCONT}};
  const auto number = static_cast<int>(find_number(directives, PMIX_JOB_CTRL_SIGNAL));
  return number == 0 ? std::nullopt : std::optional(pmi_call::Signal{.number = number});
}

/// libpmix itself removes the files that ranks register for cleanup, but only if its host has this upcall.
pmix_status_t on_job_control(const pmix_proc_t* /*caller*/, const pmix_proc_t* targets, std::size_t count,
                             const pmix_info_t* info, std::size_t info_count, pmix_info_cbfunc_t done, void* context) {
  const Infos directives(info, info_count);
  auto signal = signal_for(directives);
  if (!signal) {
    const auto action = std::ranges::find_if(directives, [](const pmix_info_t& directive) {
      return std::string_view(directive.key).starts_with("pmix.jctrl.") && directive.key != BytesView(PMIX_JOB_CTRL_ID);
    });
    return action == directives.end() ? PMIX_OPERATION_SUCCEEDED : unserved(attribute_named(action->key));
  }
  const auto who = count == 0 ? std::vector{Participants{served_job().id}} : participants_among({targets, count});
  if (!who) return PMIX_ERR_BAD_PARAM;
  signal->who = *who;
  DaemonLink::instance().ask(*signal, [done, context](const Result<>& outcome) {
    if (!outcome.ok()) DaemonLink::instance().warn(concat("PMIx_Job_control has failed: ", outcome.error().what()));
    done(status_of(outcome, PMIX_ERR_BAD_PARAM), nullptr, 0, context, nullptr, nullptr);
  });
  return PMIX_SUCCESS;
}

void notify(pmix_status_t code, const pmix_proc_t& source, pmix_data_range_t range, InfoArray& details) {
  PMIx_Notify_event(code, &source, range, details.data(), details.size(), nullptr, nullptr);
}

}  // namespace

void add_control_upcalls(pmix_server_module_t& table) {
  table.notify_event = on_event;
  table.job_control = on_job_control;
}

void deliver(const to_server::Event& news) {
  const auto event = decode<Event>(news.packed);
  if (event.job == served_job().id && event.node_id == served_job().host.node_id) return;
  InfoArray details;
  details.unpack(event.details);
  notify(event.code, proc_named(event.source.job, event.source.rank), event.range, details);
}

void deliver(const to_server::Lost& news) {
  const pmix_proc_t self = proc_named(server_namespace, 0);
  for (const Rank rank : news.ranks) {
    // The event is kept from default handlers, since MPI's would abort. It names only the lost rank, since Open MPI
    // takes every process that it names for dead.
    const pmix_proc_t lost = proc_named(job_name(served_job().name, news.job), rank);
    InfoArray details;
    details.add(PMIX_EVENT_AFFECTED_PROC, &lost, PMIX_PROC).flag(PMIX_EVENT_NON_DEFAULT);
    notify(PMIX_EVENT_PROC_TERMINATED, self, PMIX_RANGE_LOCAL, details);
    if (news.is_tolerated) notify(PMIX_ERR_PROC_TERM_WO_SYNC, self, PMIX_RANGE_LOCAL, details);
  }
}

}  // namespace muster::pmix
