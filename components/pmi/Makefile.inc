component_LTLIBRARIES += muster_mca_pmi_simple.la
muster_mca_pmi_simple_la_SOURCES = %D%/simple/simple.cpp \
  %D%/simple/mapping.cpp %D%/simple/mapping.hpp \
  %D%/simple/node_attributes.cpp %D%/simple/node_attributes.hpp \
  %D%/simple/pmi1.cpp %D%/simple/pmi1.hpp \
  %D%/simple/pmi2.cpp %D%/simple/pmi2.hpp \
  %D%/simple/rank_socket.cpp %D%/simple/rank_socket.hpp \
  %D%/simple/request.cpp %D%/simple/request.hpp \
  %D%/simple/server.cpp %D%/simple/server.hpp \
  %D%/simple/spawn.cpp %D%/simple/spawn.hpp \
  %D%/simple/store.cpp %D%/simple/store.hpp %D%/simple/table.hpp
muster_mca_pmi_simple_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += pmi_simple
libpreloaded_la_SOURCES += $(muster_mca_pmi_simple_la_SOURCES)

component_LTLIBRARIES += muster_mca_pmi_pmix.la
muster_mca_pmi_pmix_la_SOURCES = \
  %D%/pmix/budget.hpp \
  %D%/pmix/client.cpp %D%/pmix/client.hpp \
  %D%/pmix/departures.cpp %D%/pmix/departures.hpp \
  %D%/pmix/direct_modex_server.cpp %D%/pmix/direct_modex_server.hpp \
  %D%/pmix/frame.hpp \
  %D%/pmix/frame_stream.cpp %D%/pmix/frame_stream.hpp \
  %D%/pmix/group_wire.cpp %D%/pmix/group_wire.hpp \
  %D%/pmix/layout.cpp %D%/pmix/layout.hpp \
  %D%/pmix/libpmix_release.hpp \
  %D%/pmix/local_fences.cpp %D%/pmix/local_fences.hpp \
  %D%/pmix/messages.hpp \
  %D%/pmix/names.hpp \
  %D%/pmix/open_mpi.cpp %D%/pmix/open_mpi.hpp \
  %D%/pmix/packing.hpp \
  %D%/pmix/pmix.cpp \
  %D%/pmix/pmix_session.cpp %D%/pmix/pmix_session.hpp \
  %D%/pmix/rank_listener.cpp %D%/pmix/rank_listener.hpp \
  %D%/pmix/relay.cpp %D%/pmix/relay.hpp \
  %D%/pmix/relayed_fences.cpp %D%/pmix/relayed_fences.hpp \
  %D%/pmix/relayed_gets.cpp %D%/pmix/relayed_gets.hpp \
  %D%/pmix/server_calls.cpp %D%/pmix/server_calls.hpp \
  %D%/pmix/server_child.cpp %D%/pmix/server_child.hpp \
  %D%/pmix/server_process.cpp %D%/pmix/server_process.hpp \
  %D%/pmix/shared_gets.cpp %D%/pmix/shared_gets.hpp \
  %D%/pmix/spare_server.cpp %D%/pmix/spare_server.hpp \
  %D%/pmix/wire.cpp %D%/pmix/wire.hpp
muster_mca_pmi_pmix_la_LIBADD = libtoolbox.la
muster_mca_pmi_pmix_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += pmi_pmix
libpreloaded_la_SOURCES += $(muster_mca_pmi_pmix_la_SOURCES)

# The one program that links libpmix. With its own copy of the C++ library it starts sooner and is smaller.
component_PROGRAMS += muster-pmix
muster_pmix_SOURCES = \
  %D%/pmix/server/clients.cpp %D%/pmix/server/clients.hpp \
  %D%/pmix/server/control.cpp %D%/pmix/server/control.hpp \
  %D%/pmix/server/daemon_link.cpp %D%/pmix/server/daemon_link.hpp \
  %D%/pmix/server/direct_modex.cpp \
  %D%/pmix/server/fences.cpp \
  %D%/pmix/server/handover.cpp %D%/pmix/server/handover.hpp \
  %D%/pmix/server/info.hpp \
  %D%/pmix/server/library.cpp %D%/pmix/server/library.hpp \
  %D%/pmix/server/main.cpp \
  %D%/pmix/server/names.cpp \
  %D%/pmix/server/other_jobs.cpp %D%/pmix/server/other_jobs.hpp \
  %D%/pmix/server/ports.cpp %D%/pmix/server/ports.hpp \
  %D%/pmix/server/queries.cpp \
  %D%/pmix/server/registration.cpp %D%/pmix/server/registration.hpp \
  %D%/pmix/server/spawn.cpp \
  %D%/pmix/server/threads.cpp \
  %D%/pmix/server/upcalls.cpp %D%/pmix/server/upcalls.hpp
muster_pmix_LDADD = libtoolbox.la $(PMIX_LIBS) $(HWLOC_LIBS)
muster_pmix_LDFLAGS = -pthread $(HELPER_START_LDFLAGS)
