component_LTLIBRARIES += muster_mca_plm_slurm.la
muster_mca_plm_slurm_la_SOURCES = %D%/slurm/slurm.cpp \
  %D%/slurm/srun.cpp %D%/slurm/srun.hpp \
  %D%/slurm/step.cpp %D%/slurm/step.hpp \
  %D%/slurm/task_protocol.hpp
muster_mca_plm_slurm_la_LDFLAGS = $(MODULE_LDFLAGS)
muster_mca_plm_slurm_la_LIBADD = libtoolbox.la
PRELOADED += plm_slurm
libpreloaded_la_SOURCES += $(muster_mca_plm_slurm_la_SOURCES)
component_PROGRAMS += muster-slurm-task
muster_slurm_task_SOURCES = %D%/slurm/task/main.cpp
muster_slurm_task_LDFLAGS = $(HELPER_START_LDFLAGS)

component_LTLIBRARIES += muster_mca_plm_ssh.la
muster_mca_plm_ssh_la_SOURCES = %D%/ssh/command.cpp %D%/ssh/command.hpp %D%/ssh/ssh.cpp
muster_mca_plm_ssh_la_LDFLAGS = $(MODULE_LDFLAGS)
muster_mca_plm_ssh_la_LIBADD = liblaunch.la libtoolbox.la
PRELOADED += plm_ssh
libpreloaded_la_SOURCES += $(muster_mca_plm_ssh_la_SOURCES)

component_LTLIBRARIES += muster_mca_plm_gridengine.la
muster_mca_plm_gridengine_la_SOURCES = %D%/gridengine/gridengine.cpp
muster_mca_plm_gridengine_la_LDFLAGS = $(MODULE_LDFLAGS)
muster_mca_plm_gridengine_la_LIBADD = liblaunch.la libtoolbox.la
PRELOADED += plm_gridengine
libpreloaded_la_SOURCES += $(muster_mca_plm_gridengine_la_SOURCES)

component_LTLIBRARIES += muster_mca_plm_lsf.la
muster_mca_plm_lsf_la_SOURCES = %D%/lsf/lsf.cpp
muster_mca_plm_lsf_la_LDFLAGS = $(MODULE_LDFLAGS)
muster_mca_plm_lsf_la_LIBADD = liblaunch.la libtoolbox.la
PRELOADED += plm_lsf
libpreloaded_la_SOURCES += $(muster_mca_plm_lsf_la_SOURCES)

component_LTLIBRARIES += muster_mca_plm_pbs.la
muster_mca_plm_pbs_la_SOURCES = %D%/pbs/pbs.cpp
muster_mca_plm_pbs_la_LDFLAGS = $(MODULE_LDFLAGS)
muster_mca_plm_pbs_la_LIBADD = liblaunch.la libtoolbox.la
PRELOADED += plm_pbs
libpreloaded_la_SOURCES += $(muster_mca_plm_pbs_la_SOURCES)
