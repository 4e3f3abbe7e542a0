component_LTLIBRARIES += muster_mca_rmaps_round_robin.la
muster_mca_rmaps_round_robin_la_SOURCES = %D%/round_robin/round_robin.cpp
muster_mca_rmaps_round_robin_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += rmaps_round_robin
libpreloaded_la_SOURCES += $(muster_mca_rmaps_round_robin_la_SOURCES)

component_LTLIBRARIES += muster_mca_rmaps_ppr.la
muster_mca_rmaps_ppr_la_SOURCES = %D%/ppr/ppr.cpp
muster_mca_rmaps_ppr_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += rmaps_ppr
libpreloaded_la_SOURCES += $(muster_mca_rmaps_ppr_la_SOURCES)

component_LTLIBRARIES += muster_mca_rmaps_seq.la
muster_mca_rmaps_seq_la_SOURCES = %D%/seq/seq.cpp
muster_mca_rmaps_seq_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += rmaps_seq
libpreloaded_la_SOURCES += $(muster_mca_rmaps_seq_la_SOURCES)

component_LTLIBRARIES += muster_mca_rmaps_rankfile.la
muster_mca_rmaps_rankfile_la_SOURCES = %D%/rankfile/rankfile.cpp
muster_mca_rmaps_rankfile_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += rmaps_rankfile
libpreloaded_la_SOURCES += $(muster_mca_rmaps_rankfile_la_SOURCES)
