libframework_la_SOURCES += \
  %D%/libdw_support.hpp \
  %D%/libraries.hpp \
  %D%/progress.cpp %D%/progress.hpp \
  %D%/sampler.cpp %D%/sampler.hpp \
  %D%/snapshot.cpp %D%/snapshot.hpp \
  %D%/stack.hpp \
  %D%/wrappers.cpp %D%/wrappers.hpp

if HAVE_LIBDW
component_LTLIBRARIES += muster_support_libdw.la
endif
muster_support_libdw_la_SOURCES = \
  %D%/support/python.cpp %D%/support/python.hpp \
  %D%/support/support.cpp \
  %D%/support/symbols.cpp %D%/support/symbols.hpp \
  %D%/support/trim.cpp %D%/support/trim.hpp \
  %D%/support/unwinder.cpp %D%/support/unwinder.hpp
muster_support_libdw_la_LDFLAGS = $(MODULE_LDFLAGS)
muster_support_libdw_la_LIBADD = $(LIBDW_LIBS) libtoolbox.la
