libruntime_la_SOURCES += \
  %D%/component_check.cpp %D%/component_check.hpp \
  %D%/job_parameters.hpp \
  %D%/job_view.cpp %D%/job_view.hpp \
  %D%/process_set.hpp \
  %D%/rank_environment.cpp %D%/rank_environment.hpp \
  %D%/slurm_variables.cpp %D%/slurm_variables.hpp \
  %D%/transition.hpp \
  %D%/verdict.cpp %D%/verdict.hpp \
  %D%/hooks/calls.cpp \
  %D%/hooks/handles.hpp \
  %D%/hooks/hook.cpp %D%/hooks/hook.hpp \
  %D%/hooks/hooked_job.hpp \
  %D%/hooks/chain.cpp %D%/hooks/chain.hpp
