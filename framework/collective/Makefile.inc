libframework_la_SOURCES += \
  %D%/blocks.cpp %D%/blocks.hpp \
  %D%/collectives.cpp %D%/collectives.hpp \
  %D%/membership.hpp \
  %D%/message.cpp %D%/message.hpp \
  %D%/operation.cpp %D%/operation.hpp \
  %D%/operation_queue.cpp %D%/operation_queue.hpp \
  %D%/parameters.hpp
