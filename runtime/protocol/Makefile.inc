libruntime_la_SOURCES += \
  %D%/client.hpp \
  %D%/client_channel.cpp %D%/client_channel.hpp \
  %D%/diagnosis.hpp \
  %D%/hooks.hpp \
  %D%/job_spec.hpp \
  %D%/jobs.cpp %D%/jobs.hpp \
  %D%/output.hpp \
  %D%/placement_request.hpp \
  %D%/tree.cpp %D%/tree.hpp \
  %D%/wording.cpp %D%/wording.hpp
