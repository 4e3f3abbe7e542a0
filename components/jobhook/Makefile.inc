component_LTLIBRARIES += muster_mca_jobhook_limits.la
muster_mca_jobhook_limits_la_SOURCES = %D%/limits/limits.cpp
muster_mca_jobhook_limits_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += jobhook_limits
libpreloaded_la_SOURCES += $(muster_mca_jobhook_limits_la_SOURCES)

component_LTLIBRARIES += muster_mca_jobhook_script.la
muster_mca_jobhook_script_la_SOURCES = %D%/script/script.cpp \
  %D%/script/record.cpp %D%/script/record.hpp \
  %D%/script/run.cpp %D%/script/run.hpp
muster_mca_jobhook_script_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += jobhook_script
libpreloaded_la_SOURCES += $(muster_mca_jobhook_script_la_SOURCES)

component_LTLIBRARIES += muster_mca_jobhook_tmpdir.la
muster_mca_jobhook_tmpdir_la_SOURCES = %D%/tmpdir/tmpdir.cpp
muster_mca_jobhook_tmpdir_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += jobhook_tmpdir
libpreloaded_la_SOURCES += $(muster_mca_jobhook_tmpdir_la_SOURCES)

component_LTLIBRARIES += muster_mca_jobhook_wrap.la
muster_mca_jobhook_wrap_la_SOURCES = %D%/wrap/wrap.cpp
muster_mca_jobhook_wrap_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += jobhook_wrap
libpreloaded_la_SOURCES += $(muster_mca_jobhook_wrap_la_SOURCES)

component_LTLIBRARIES += muster_mca_jobhook_gpu.la
muster_mca_jobhook_gpu_la_SOURCES = %D%/gpu/gpu.cpp
muster_mca_jobhook_gpu_la_LDFLAGS = $(MODULE_LDFLAGS)
muster_mca_jobhook_gpu_la_LIBADD = libtoolbox.la
PRELOADED += jobhook_gpu
libpreloaded_la_SOURCES += $(muster_mca_jobhook_gpu_la_SOURCES)

component_LTLIBRARIES += muster_mca_jobhook_jax.la
muster_mca_jobhook_jax_la_SOURCES = %D%/jax/jax.cpp
muster_mca_jobhook_jax_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += jobhook_jax
libpreloaded_la_SOURCES += $(muster_mca_jobhook_jax_la_SOURCES)

component_LTLIBRARIES += muster_mca_jobhook_torch.la
muster_mca_jobhook_torch_la_SOURCES = %D%/torch/torch.cpp
muster_mca_jobhook_torch_la_LDFLAGS = $(MODULE_LDFLAGS)
PRELOADED += jobhook_torch
libpreloaded_la_SOURCES += $(muster_mca_jobhook_torch_la_SOURCES)
