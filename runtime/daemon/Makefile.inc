libruntime_la_SOURCES += \
  %D%/daemon.cpp %D%/daemon.hpp \
  %D%/machine.hpp \
  %D%/scratch.cpp %D%/scratch.hpp \
  %D%/site.hpp \
  %D%/worker.cpp %D%/worker.hpp \
  %D%/job/job_input.cpp %D%/job/job_input.hpp \
  %D%/job/job_output.cpp %D%/job/job_output.hpp \
  %D%/job/job_parameters.hpp \
  %D%/job/job_view.cpp %D%/job/job_view.hpp \
  %D%/job/local_job.cpp %D%/job/local_job.hpp \
  %D%/job/local_job_launch.cpp \
  %D%/job/rank_environment.cpp %D%/job/rank_environment.hpp \
  %D%/job/timeline.hpp \
  %D%/job/verdict.cpp %D%/job/verdict.hpp \
  %D%/system/keeper.cpp %D%/system/keeper.hpp \
  %D%/system/line_reader.cpp %D%/system/line_reader.hpp \
  %D%/system/main.cpp %D%/system/main.hpp \
  %D%/system/pipe_streams.cpp %D%/system/pipe_streams.hpp \
  %D%/system/system.cpp %D%/system/system.hpp \
  %D%/wire_up/attendance.cpp %D%/wire_up/attendance.hpp \
  %D%/wire_up/fence_group.cpp %D%/wire_up/fence_group.hpp \
  %D%/wire_up/fences.cpp %D%/wire_up/fences.hpp \
  %D%/wire_up/requests.cpp %D%/wire_up/requests.hpp \
  %D%/wire_up/wire_up.cpp %D%/wire_up/wire_up.hpp
