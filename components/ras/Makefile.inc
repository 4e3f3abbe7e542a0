component_LTLIBRARIES += muster_mca_ras_slurm.la
muster_mca_ras_slurm_la_SOURCES = %D%/slurm/slurm.cpp
muster_mca_ras_slurm_la_LDFLAGS = $(MODULE_LDFLAGS)
muster_mca_ras_slurm_la_LIBADD = libtoolbox.la
PRELOADED += ras_slurm
libpreloaded_la_SOURCES += $(muster_mca_ras_slurm_la_SOURCES)

component_LTLIBRARIES += muster_mca_ras_pbs.la
muster_mca_ras_pbs_la_SOURCES = %D%/pbs/pbs.cpp
muster_mca_ras_pbs_la_LDFLAGS = $(MODULE_LDFLAGS)
muster_mca_ras_pbs_la_LIBADD = libtoolbox.la
PRELOADED += ras_pbs
libpreloaded_la_SOURCES += $(muster_mca_ras_pbs_la_SOURCES)

component_LTLIBRARIES += muster_mca_ras_gridengine.la
muster_mca_ras_gridengine_la_SOURCES = %D%/gridengine/gridengine.cpp
muster_mca_ras_gridengine_la_LDFLAGS = $(MODULE_LDFLAGS)
muster_mca_ras_gridengine_la_LIBADD = libtoolbox.la
PRELOADED += ras_gridengine
libpreloaded_la_SOURCES += $(muster_mca_ras_gridengine_la_SOURCES)

component_LTLIBRARIES += muster_mca_ras_lsf.la
muster_mca_ras_lsf_la_SOURCES = %D%/lsf/lsf.cpp
muster_mca_ras_lsf_la_LDFLAGS = $(MODULE_LDFLAGS)
muster_mca_ras_lsf_la_LIBADD = libtoolbox.la
PRELOADED += ras_lsf
libpreloaded_la_SOURCES += $(muster_mca_ras_lsf_la_SOURCES)

component_LTLIBRARIES += muster_mca_ras_hosts.la
muster_mca_ras_hosts_la_SOURCES = %D%/hosts/hosts.cpp
muster_mca_ras_hosts_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += ras_hosts
libpreloaded_la_SOURCES += $(muster_mca_ras_hosts_la_SOURCES)
