libframework_la_SOURCES += \
  %D%/device_discovery.cpp %D%/device_discovery.hpp \
  %D%/devices.hpp \
  %D%/gpu_drivers.cpp %D%/gpu_drivers.hpp \
  %D%/gpu_lists.cpp %D%/gpu_lists.hpp \
  %D%/hardware.cpp %D%/hardware.hpp \
  %D%/hwloc_support.hpp \
  %D%/pci.hpp \
  %D%/system_cores.cpp %D%/system_cores.hpp \
  %D%/topology.cpp %D%/topology.hpp

component_LTLIBRARIES += muster_support_hwloc.la
muster_support_hwloc_la_SOURCES = %D%/hwloc_support.cpp
muster_support_hwloc_la_LDFLAGS = $(MODULE_LDFLAGS)
muster_support_hwloc_la_LIBADD = $(HWLOC_LIBS)
