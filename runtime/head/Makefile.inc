libruntime_la_SOURCES += \
  %D%/batches.cpp %D%/batches.hpp \
  %D%/client.hpp \
  %D%/client_desk.cpp %D%/client_desk.hpp \
  %D%/control_desk.cpp %D%/control_desk.hpp \
  %D%/coordinator_search.cpp %D%/coordinator_search.hpp \
  %D%/dvm.hpp \
  %D%/head.cpp %D%/head.hpp \
  %D%/head_hooks.cpp %D%/head_hooks.hpp \
  %D%/history.cpp %D%/history.hpp \
  %D%/host_desk.cpp %D%/host_desk.hpp \
  %D%/host_inventory.cpp %D%/host_inventory.hpp \
  %D%/host_states.cpp %D%/host_states.hpp \
  %D%/hosts.cpp %D%/hosts.hpp \
  %D%/inquiries.cpp %D%/inquiries.hpp \
  %D%/inspections.cpp %D%/inspections.hpp \
  %D%/job.cpp %D%/job.hpp \
  %D%/job_account.cpp %D%/job_account.hpp \
  %D%/job_streams.cpp %D%/job_streams.hpp \
  %D%/jobs.cpp %D%/jobs.hpp \
  %D%/launch_answers.cpp %D%/launch_answers.hpp \
  %D%/launch_order.cpp %D%/launch_order.hpp \
  %D%/losses.cpp %D%/losses.hpp \
  %D%/names.cpp %D%/names.hpp \
  %D%/quota.hpp \
  %D%/rank_desk.cpp %D%/rank_desk.hpp \
  %D%/restarts.cpp %D%/restarts.hpp \
  %D%/scheduler.cpp %D%/scheduler.hpp \
  %D%/semaphore.hpp \
  %D%/spawning.cpp %D%/spawning.hpp \
  %D%/submission.cpp %D%/submission.hpp \
  %D%/surveys.cpp %D%/surveys.hpp \
  %D%/timeout_monitor.cpp %D%/timeout_monitor.hpp \
  %D%/unused_components.cpp %D%/unused_components.hpp \
  %D%/written_output.hpp
