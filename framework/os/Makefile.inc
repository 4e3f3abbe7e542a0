libframework_la_SOURCES += \
  %D%/cgroups.cpp %D%/cgroups.hpp \
  %D%/child_setup.hpp \
  %D%/child_start.cpp %D%/child_start.hpp \
  %D%/children.cpp %D%/children.hpp \
  %D%/closing.cpp %D%/closing.hpp \
  %D%/core_dumps.cpp %D%/core_dumps.hpp \
  %D%/event_loop.cpp %D%/event_loop.hpp \
  %D%/installation.cpp %D%/installation.hpp \
  %D%/layout.hpp \
  %D%/lineage.cpp %D%/lineage.hpp \
  %D%/memory.cpp %D%/memory.hpp \
  %D%/mounts.cpp %D%/mounts.hpp \
  %D%/no_processes.hpp \
  %D%/offload.cpp %D%/offload.hpp \
  %D%/ports.cpp %D%/ports.hpp \
  %D%/proc.cpp %D%/proc.hpp \
  %D%/program_search.cpp %D%/program_search.hpp \
  %D%/raw_syscall.hpp \
  %D%/sanitizers.hpp \
  %D%/signal_names.hpp \
  %D%/spool.cpp %D%/spool.hpp \
  %D%/stream_connection.cpp %D%/stream_connection.hpp \
  %D%/stream_frames.hpp \
  %D%/surroundings.cpp %D%/surroundings.hpp \
  %D%/system_errors.cpp %D%/system_errors.hpp \
  %D%/threads.cpp %D%/threads.hpp

# The way from folder $1 to folder $2: relative if both are under the prefix, so that the tree can move.
way_to = $(shell realpath -ms --relative-to='$1' --relative-base='$(prefix)' '$2')
ways_from = {"$(call way_to,$1,$(bindir))", "$(call way_to,$1,$(componentdir))", \
  "$(call way_to,$1,$(sysconfdir))", "$(call way_to,$1,$(pkgdatadir))"}

nodist_libframework_la_SOURCES = %D%/layout.cpp
CLEANFILES += %D%/layout.cpp
%D%/layout.cpp: Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && printf '%s\n' '#include "framework/os/layout.hpp"' 'namespace muster::layout {' \
	  'const Folders from_programs$(call ways_from,$(bindir));' \
	  'const Folders from_libraries$(call ways_from,$(libdir));' \
	  'const char* const release = "$(PACKAGE_VERSION)";' '}' >$@
