# All of a rank that needs neither PMIx nor a real loop, so that the unit tests can link it too.
noinst_LTLIBRARIES += librank.la
librank_la_SOURCES = \
  %D%/assembly.cpp %D%/assembly.hpp \
  %D%/channels.cpp %D%/channels.hpp \
  %D%/core.cpp %D%/core.hpp \
  %D%/directory.cpp %D%/directory.hpp \
  %D%/driver.cpp %D%/driver.hpp \
  %D%/messages.hpp \
  %D%/peers.cpp %D%/peers.hpp \
  %D%/pool.cpp %D%/pool.hpp \
  %D%/promise.cpp %D%/promise.hpp \
  %D%/roll_call.cpp %D%/roll_call.hpp \
  %D%/run.cpp %D%/run.hpp %D%/run_results.cpp \
  %D%/schedule.cpp %D%/schedule.hpp \
  %D%/worker.cpp %D%/worker.hpp

lib_LTLIBRARIES += libmuster.la
libmuster_la_SOURCES = %D%/bootstrap.cpp %D%/bootstrap.hpp %D%/world.cpp
libmuster_la_LIBADD = librank.la liblink.la libframework.la $(PMIX_LIBS)
libmuster_la_LDFLAGS = -version-info 0:0:0 -pthread -Wl,--version-script=$(srcdir)/%D%/exports.map -Wl,--gc-sections
EXTRA_libmuster_la_DEPENDENCIES = %D%/exports.map

sdk_HEADERS += %D%/muster/fragments.hpp %D%/muster/request.hpp %D%/muster/world.hpp
