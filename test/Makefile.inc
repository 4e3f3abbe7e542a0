test_support = %D%/unit/check.cpp %D%/unit/check.hpp %D%/unit/sandbox.cpp %D%/unit/sandbox.hpp

# The unit tests are one program: `test/units 'codec_*'` runs some of them.
check_PROGRAMS += test/units
TESTS += test/units
test_units_LDADD = test/libcluster.la test/libsim.la librank.la $(MUSTER_LIBS) $(CMOCKA_LIBS)
test_units_SOURCES = \
  $(test_support) %D%/unit/cluster_test.cpp %D%/unit/codec_test.cpp %D%/unit/collective_test.cpp \
  %D%/unit/daemon_test.cpp %D%/unit/hosts_test.cpp %D%/unit/library_test.cpp %D%/unit/link_test.cpp \
  %D%/unit/main.cpp %D%/unit/network_test.cpp %D%/unit/parameters_test.cpp %D%/unit/pattern.hpp \
  %D%/unit/placement_test.cpp %D%/unit/placing.cpp %D%/unit/placing.hpp %D%/unit/pmi_test.cpp \
  %D%/unit/pool_test.cpp %D%/unit/rank_map_test.cpp %D%/unit/selector_test.cpp %D%/unit/text_test.cpp \
  %D%/unit/transport_test.cpp

nodist_test_units_SOURCES = %D%/data/placement.cpp
CLEANFILES += %D%/data/placement.cpp
%D%/data/placement.cpp: %D%/data/placement.tsv Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { echo 'namespace muster::test::placing_tests {'; \
	  echo 'const char* recorded_placements() { return R"('; cat $<; echo ')"; } }'; } >$@

# Virtual time and a virtual network.
noinst_LTLIBRARIES += test/libsim.la
test_libsim_la_SOURCES = \
  %D%/sim/members.cpp %D%/sim/members.hpp \
  %D%/sim/network.cpp %D%/sim/network.hpp \
  %D%/sim/seed.hpp \
  %D%/sim/socket.cpp %D%/sim/socket.hpp \
  %D%/sim/trials.cpp %D%/sim/trials.hpp \
  %D%/sim/virtual_loop.cpp %D%/sim/virtual_loop.hpp

# A whole DVM on simulated hosts.
noinst_LTLIBRARIES += test/libcluster.la
test_libcluster_la_SOURCES = \
  %D%/sim/cluster/cluster.cpp %D%/sim/cluster/cluster.hpp \
  %D%/sim/cluster/computer.cpp %D%/sim/cluster/computer.hpp \
  %D%/sim/cluster/ranks.cpp %D%/sim/cluster/script.hpp

# Runs a framework's contract suite on one component. It is installed, for `make check` in a plugin's project.
component_PROGRAMS += test/muster-contract
test_muster_contract_LDADD = test/libsim.la $(MUSTER_LIBS) $(CMOCKA_LIBS)
test_muster_contract_SOURCES = \
  $(test_support) %D%/contract/grpcomm.cpp %D%/contract/main.cpp %D%/contract/odls.cpp \
  %D%/contract/one_host_job.hpp %D%/contract/plm.cpp %D%/contract/pmi.cpp %D%/contract/ras.cpp \
  %D%/contract/rmaps.cpp %D%/contract/subject.hpp %D%/contract/transport.cpp %D%/unit/pattern.hpp \
  %D%/unit/temporary_folder.hpp

# `make check` runs the programs of TESTS and the system tests. Status 77 says that this machine allows no namespaces.
.PHONY: check-units check-system
SYSTEM_TESTS = check-system
check-local: $(SYSTEM_TESTS)
check-units:
	$(MAKE) $(AM_MAKEFLAGS) check SYSTEM_TESTS=
check-system: stage $(check_PROGRAMS) $(check_LTLIBRARIES)
	MUSTER_BUILD='$(abs_builddir)' $(srcdir)/%D%/system/run $(PYTEST_FLAGS) \
	  || { test $$? = 77 && test "$$CI" != true && echo 'SKIP: the system tests'; }
AM_DISTCHECK_CONFIGURE_FLAGS = PYTEST_FLAGS='-m sanitize'

# `make fuzz` gives each target in fuzz/ a short run with a fixed seed. It needs clang; see docs/testing.md.
FUZZ_FLAGS = -seed=1 -runs=30000 -max_total_time=15 -max_len=2048 -timeout=60 -verbosity=0 -print_funcs=0
fuzzers = $(patsubst $(srcdir)/%.cpp,%.fuzzer,$(wildcard $(srcdir)/%D%/fuzz/*.cpp))
%.fuzzer: %.cpp %D%/libsim.la $(MUSTER_LIBS)
	$(AM_V_CXXLD)$(MKDIR_P) $*.corpus && $(CXXLINK) $(AM_CPPFLAGS) $(CPPFLAGS) -XCClinker -fsanitize=fuzzer $^
%.fuzzed: %.fuzzer
	$< $(FUZZ_FLAGS) $(addprefix -dict=,$(wildcard $(srcdir)/$*.dict)) $*.corpus $(wildcard $(srcdir)/$*/)
	@echo 'PASS: $*'
.PHONY: fuzz
fuzz: $(fuzzers) $(fuzzers:.fuzzer=.fuzzed)
