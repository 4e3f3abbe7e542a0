libruntime_la_SOURCES += \
  %D%/confinement.hpp \
  %D%/context.hpp \
  %D%/daemon.cpp %D%/daemon.hpp \
  %D%/host_devices.hpp \
  %D%/host_questions.cpp %D%/host_questions.hpp \
  %D%/machine.hpp \
  %D%/scratch.cpp %D%/scratch.hpp \
  %D%/topology_file.cpp %D%/topology_file.hpp \
  %D%/worker.cpp %D%/worker.hpp \
  %D%/job/assignment.cpp %D%/job/assignment.hpp \
  %D%/job/containment.cpp %D%/job/containment.hpp \
  %D%/job/failure_log.cpp %D%/job/failure_log.hpp \
  %D%/job/hook_facts.cpp %D%/job/hook_facts.hpp \
  %D%/job/host_hooks.cpp %D%/job/host_hooks.hpp \
  %D%/job/inspection.cpp %D%/job/inspection.hpp \
  %D%/job/job_input.cpp %D%/job/job_input.hpp \
  %D%/job/job_io.cpp %D%/job/job_io.hpp \
  %D%/job/job_output.cpp %D%/job/job_output.hpp \
  %D%/job/local_job.cpp %D%/job/local_job.hpp \
  %D%/job/pmi_services.cpp %D%/job/pmi_services.hpp \
  %D%/job/rank_set.cpp %D%/job/rank_set.hpp \
  %D%/job/timeline.hpp \
  %D%/job/wire_up.cpp %D%/job/wire_up.hpp \
  %D%/system/fault_reporter.cpp %D%/system/fault_reporter.hpp \
  %D%/system/keeper.cpp %D%/system/keeper.hpp \
  %D%/system/launched.cpp \
  %D%/system/line_reader.cpp %D%/system/line_reader.hpp \
  %D%/system/local_confinement.cpp %D%/system/local_confinement.hpp \
  %D%/system/main.cpp %D%/system/main.hpp \
  %D%/system/memory_poll.cpp %D%/system/memory_poll.hpp \
  %D%/system/oom_watch.hpp \
  %D%/system/pipe_streams.cpp %D%/system/pipe_streams.hpp \
  %D%/system/system.cpp %D%/system/system.hpp \
  %D%/wire_up/pmi_init_state.cpp %D%/wire_up/pmi_init_state.hpp \
  %D%/wire_up/fence_group.cpp %D%/wire_up/fence_group.hpp \
  %D%/wire_up/fence_host.hpp \
  %D%/wire_up/fences.cpp %D%/wire_up/fences.hpp \
  %D%/wire_up/rpc_client.cpp %D%/wire_up/rpc_client.hpp
