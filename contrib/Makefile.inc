# The tarball holds every file of the project, not only those that the build names.
dist-hook:
	cd $(srcdir) && if test -e .git; then git ls-files; \
	  else find LICENSE README.md .ci .clang-* .flake8 components contrib docs framework runtime test -type f; fi \
	  | tar -c -T - | tar -x --skip-old-files -C '$(abs_builddir)/$(distdir)'

.PHONY: deb
deb: dist
	$(srcdir)/%D%/build-deb $(distdir).tar.gz

# Installed, so that a user can measure a real network with it.
component_PROGRAMS += contrib/muster-transport-speed
contrib_muster_transport_speed_SOURCES = %D%/benchmarks/transport_speed.cpp
contrib_muster_transport_speed_LDADD = libpreloaded.la liblink.la libframework.la

EXTRA_PROGRAMS += contrib/benchmarks/simulated-launch
contrib_benchmarks_simulated_launch_SOURCES = %D%/benchmarks/simulated_launch.cpp
contrib_benchmarks_simulated_launch_LDADD = test/libcluster.la test/libsim.la $(MUSTER_LIBS)

EXTRA_PROGRAMS += contrib/benchmarks/simulated-sweep
contrib_benchmarks_simulated_sweep_SOURCES = %D%/benchmarks/simulated_sweep.cpp
contrib_benchmarks_simulated_sweep_LDADD = test/libcluster.la test/libsim.la $(MUSTER_LIBS)

EXTRA_PROGRAMS += contrib/benchmarks/simulated-search
contrib_benchmarks_simulated_search_SOURCES = %D%/benchmarks/simulated_search.cpp
contrib_benchmarks_simulated_search_LDADD = test/libcluster.la test/libsim.la $(MUSTER_LIBS)
