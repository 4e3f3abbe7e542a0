component_LTLIBRARIES += muster_mca_transport_tcp.la
muster_mca_transport_tcp_la_SOURCES = %D%/tcp/tcp.cpp %D%/tcp/listener.cpp %D%/tcp/listener.hpp
muster_mca_transport_tcp_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += transport_tcp
libpreloaded_la_SOURCES += $(muster_mca_transport_tcp_la_SOURCES)

component_LTLIBRARIES += muster_mca_transport_pipe.la
muster_mca_transport_pipe_la_SOURCES = %D%/pipe/pipe.cpp
muster_mca_transport_pipe_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += transport_pipe
libpreloaded_la_SOURCES += $(muster_mca_transport_pipe_la_SOURCES)
