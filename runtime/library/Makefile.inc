# All of a rank that needs neither PMIx nor a real loop, so that the unit tests can link it too.
noinst_LTLIBRARIES += librank.la
librank_la_SOURCES = \
  %D%/core.cpp %D%/core.hpp \
  %D%/bootstrap/directory.cpp %D%/bootstrap/directory.hpp \
  %D%/fragments/dispatcher.cpp %D%/fragments/dispatcher.hpp %D%/fragments/dispatcher_results.cpp \
  %D%/fragments/execution_state.hpp \
  %D%/fragments/fragment_worker.cpp %D%/fragments/fragment_worker.hpp \
  %D%/fragments/schedule.cpp %D%/fragments/schedule.hpp \
  %D%/fragments/thread_pool.cpp %D%/fragments/thread_pool.hpp \
  %D%/messaging/channels.cpp %D%/messaging/channels.hpp \
  %D%/messaging/collectives.cpp %D%/messaging/collectives.hpp \
  %D%/messaging/messages.hpp \
  %D%/messaging/peers.cpp %D%/messaging/peers.hpp \
  %D%/messaging/remote_memory.cpp %D%/messaging/remote_memory.hpp \
  %D%/messaging/replay_stream.cpp %D%/messaging/replay_stream.hpp \
  %D%/messaging/roll_call.cpp %D%/messaging/roll_call.hpp \
  %D%/progress/driver.cpp %D%/progress/driver.hpp \
  %D%/progress/promise.cpp %D%/progress/promise.hpp

lib_LTLIBRARIES += libmuster.la
libmuster_la_SOURCES = %D%/world.cpp %D%/bootstrap/bootstrap.cpp %D%/bootstrap/bootstrap.hpp
libmuster_la_LIBADD = librank.la liblink.la libframework.la $(PMIX_LIBS)
libmuster_la_LDFLAGS = -version-info 1:0:1 -pthread -Wl,--version-script=$(srcdir)/%D%/exports.map -Wl,--gc-sections
EXTRA_libmuster_la_DEPENDENCIES = %D%/exports.map

sdk_HEADERS += %D%/muster/fragments.hpp %D%/muster/request.hpp %D%/muster/world.hpp
