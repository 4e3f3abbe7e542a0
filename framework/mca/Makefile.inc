libframework_la_SOURCES += \
  %D%/attribution.cpp %D%/attribution.hpp \
  %D%/call_record.cpp %D%/call_record.hpp \
  %D%/call_watch.cpp %D%/call_watch.hpp \
  %D%/catalog.cpp %D%/catalog.hpp \
  %D%/checking.cpp %D%/checking.hpp \
  %D%/context.cpp %D%/context.hpp \
  %D%/crashes.cpp %D%/crashes.hpp \
  %D%/declarations.cpp %D%/declarations.hpp \
  %D%/foreign.cpp %D%/foreign.hpp %D%/foreign_table.cpp \
  %D%/frameworks.cpp %D%/frameworks.hpp \
  %D%/guard.cpp %D%/guard.hpp \
  %D%/jobhook.cpp %D%/jobhook.hpp \
  %D%/loader.cpp %D%/loader.hpp \
  %D%/module.cpp %D%/module.hpp \
  %D%/open_mpi.cpp %D%/open_mpi.hpp \
  %D%/parameter_file.cpp %D%/parameter_file.hpp \
  %D%/registry.cpp %D%/registry.hpp \
  %D%/selector.cpp %D%/selector.hpp \
  %D%/services.hpp \
  %D%/settings.cpp %D%/settings.hpp \
  %D%/third_party.cpp %D%/third_party.hpp \
  %D%/values.cpp %D%/values.hpp \
  %D%/wanted.cpp %D%/wanted.hpp

nodist_libpreloaded_la_SOURCES = %D%/preloaded.cpp
EXTRA_DIST += %D%/preloaded.cpp.in
CLEANFILES += %D%/preloaded.cpp
%D%/preloaded.cpp: %D%/preloaded.cpp.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed 's/[@]COMPONENTS@/$(patsubst %,DO(%),$(PRELOADED))/' $(srcdir)/%D%/preloaded.cpp.in >$@
