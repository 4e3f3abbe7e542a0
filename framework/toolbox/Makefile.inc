# Helpers that hold no state of Muster's. A built-in component may link them too; they are not installed.
noinst_LTLIBRARIES += libtoolbox.la
libframework_la_LIBADD += libtoolbox.la
libtoolbox_la_SOURCES = \
  %D%/allocation.hpp \
  %D%/component_names.hpp \
  %D%/deferred.hpp \
  %D%/host_pattern.cpp %D%/host_pattern.hpp \
  %D%/in_flight.hpp \
  %D%/lifetime.hpp \
  %D%/liveness.hpp \
  %D%/memory_file.hpp \
  %D%/network.cpp %D%/network.hpp \
  %D%/numbers.cpp %D%/numbers.hpp \
  %D%/signals.hpp \
  %D%/slurm_job.cpp %D%/slurm_job.hpp \
  %D%/socket_pair.hpp \
  %D%/speed_hints.hpp \
  %D%/system_files.cpp %D%/system_files.hpp \
  %D%/text_file.cpp %D%/text_file.hpp \
  %D%/words.cpp %D%/words.hpp

# What the plm components share. It is a library of its own, since libmuster and muster-pmix start no daemons.
noinst_LTLIBRARIES += liblaunch.la
libpreloaded_la_LIBADD = liblaunch.la
liblaunch_la_SOURCES = \
  %D%/launch/agent.cpp %D%/launch/agent.hpp \
  %D%/launch/diagnosis.cpp %D%/launch/diagnosis.hpp \
  %D%/launch/logins.cpp %D%/launch/logins.hpp \
  %D%/launch/scheduler_plm.cpp %D%/launch/scheduler_plm.hpp
