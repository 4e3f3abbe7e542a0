
component_LTLIBRARIES += muster_mca_plm_slurm.la
muster_mca_plm_slurm_la_SOURCES = %D%/slurm/slurm.cpp
muster_mca_plm_slurm_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += plm_slurm
libpreloaded_la_SOURCES += $(muster_mca_plm_slurm_la_SOURCES)
