component_LTLIBRARIES += muster_mca_transport_tcp.la
muster_mca_transport_tcp_la_SOURCES = %D%/tcp/tcp.cpp \
  %D%/tcp/connecting.cpp %D%/tcp/connecting.hpp \
  %D%/tcp/listener.cpp %D%/tcp/listener.hpp \
  %D%/tcp/watched_connection.cpp %D%/tcp/watched_connection.hpp
muster_mca_transport_tcp_la_LDFLAGS = $(MODULE_LDFLAGS)
muster_mca_transport_tcp_la_LIBADD = libtoolbox.la
PRELOADED += transport_tcp
libpreloaded_la_SOURCES += $(muster_mca_transport_tcp_la_SOURCES)

component_LTLIBRARIES += muster_mca_transport_pipe.la
muster_mca_transport_pipe_la_SOURCES = %D%/pipe/pipe.cpp
muster_mca_transport_pipe_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += transport_pipe
libpreloaded_la_SOURCES += $(muster_mca_transport_pipe_la_SOURCES)

component_LTLIBRARIES += muster_mca_transport_verbs.la
muster_mca_transport_verbs_la_SOURCES = %D%/verbs/verbs.cpp %D%/verbs/support.hpp
muster_mca_transport_verbs_la_LDFLAGS = $(MODULE_LDFLAGS)
muster_mca_transport_verbs_la_LIBADD = libtoolbox.la
PRELOADED += transport_verbs
libpreloaded_la_SOURCES += $(muster_mca_transport_verbs_la_SOURCES)

if HAVE_VERBS
component_LTLIBRARIES += muster_support_verbs.la
muster_support_verbs_la_SOURCES = \
  %D%/verbs/connection.cpp %D%/verbs/connection.hpp \
  %D%/verbs/fabric.cpp \
  %D%/verbs/inbox.cpp %D%/verbs/inbox.hpp \
  %D%/verbs/outbox.cpp %D%/verbs/outbox.hpp \
  %D%/verbs/packet.hpp \
  %D%/verbs/queue_pair.cpp %D%/verbs/queue_pair.hpp \
  %D%/verbs/resources.cpp %D%/verbs/resources.hpp
muster_support_verbs_la_LDFLAGS = $(MODULE_LDFLAGS)
muster_support_verbs_la_LIBADD = libtoolbox.la $(VERBS_LIBS)
endif
