libruntime_la_SOURCES += \
  %D%/client.hpp %D%/client_channel.cpp %D%/client_channel.hpp \
  %D%/job_spec.hpp %D%/output.hpp %D%/parameters.hpp %D%/placement_request.hpp
