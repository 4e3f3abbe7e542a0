component_LTLIBRARIES += muster_mca_grpcomm_direct.la
muster_mca_grpcomm_direct_la_SOURCES = %D%/direct/direct.cpp
muster_mca_grpcomm_direct_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += grpcomm_direct
libpreloaded_la_SOURCES += $(muster_mca_grpcomm_direct_la_SOURCES)

component_LTLIBRARIES += muster_mca_grpcomm_rcd.la
muster_mca_grpcomm_rcd_la_SOURCES = %D%/rcd/rcd.cpp
muster_mca_grpcomm_rcd_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += grpcomm_rcd
libpreloaded_la_SOURCES += $(muster_mca_grpcomm_rcd_la_SOURCES)

component_LTLIBRARIES += muster_mca_grpcomm_ring.la
muster_mca_grpcomm_ring_la_SOURCES = %D%/ring/ring.cpp
muster_mca_grpcomm_ring_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += grpcomm_ring
libpreloaded_la_SOURCES += $(muster_mca_grpcomm_ring_la_SOURCES)

component_LTLIBRARIES += muster_mca_grpcomm_bruck.la
muster_mca_grpcomm_bruck_la_SOURCES = %D%/bruck/bruck.cpp
muster_mca_grpcomm_bruck_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += grpcomm_bruck
libpreloaded_la_SOURCES += $(muster_mca_grpcomm_bruck_la_SOURCES)
