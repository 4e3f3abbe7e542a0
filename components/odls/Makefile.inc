component_LTLIBRARIES += muster_mca_odls_fork.la
muster_mca_odls_fork_la_SOURCES = %D%/fork/fork.cpp
muster_mca_odls_fork_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += odls_fork
libpreloaded_la_SOURCES += $(muster_mca_odls_fork_la_SOURCES)
