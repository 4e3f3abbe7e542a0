include test/support/Makefile.inc
include test/sim/Makefile.inc
include test/unit/Makefile.inc
include test/contract/Makefile.inc

# The unit tests that share their samples with the tests of the releases in abi/.
test_units_SOURCES += %D%/abi/codec_samples.hpp %D%/unit/released_codec_test.cpp

# `make check` runs the programs of TESTS and the system tests. Status 77 says that this machine allows no namespaces.
.PHONY: check-units check-system
SYSTEM_TESTS = check-system
if HAVE_CMOCKA
check-local: $(SYSTEM_TESTS)
else
check-local:
	@echo 'The tests need CMocka. Install it, and run configure again.' >&2; exit 1
endif
check-units:
	$(MAKE) $(AM_MAKEFLAGS) check SYSTEM_TESTS=
check-system: stage
	MUSTER_BUILD='$(abs_builddir)' $(srcdir)/%D%/system/run $(PYTEST_FLAGS) \
	  || { test $$? = 77 && test "$$CI" != true && echo 'SKIP: the system tests'; }
AM_DISTCHECK_CONFIGURE_FLAGS = PYTEST_FLAGS='-m sanitize'

# `make stage-libpmix5` copies the stage to stage-libpmix5, with a muster-pmix that uses conda-forge's libpmix 5;
# likewise for 6. The package has no headers, so the same objects are linked anew.
libpmix5_folder = $${MUSTER_CACHE:-$$HOME/.cache/muster}/conda/openmpi/lib
libpmix6_folder = $${MUSTER_CACHE:-$$HOME/.cache/muster}/conda/pmix6/lib
muster-pmix-libpmix%: muster-pmix
	$(muster_pmix_LINK) $(muster_pmix_OBJECTS) libtoolbox.la \
	  "-Wl,-rpath,$(libpmix$*_folder),$(libpmix$*_folder)/libpmix.so,$(libpmix$*_folder)/libhwloc.so"
stage-libpmix%: muster-pmix-libpmix% stage
	$(AM_V_GEN)rm -rf $@ && cp -al stage $@ && mv $< $@/lib/muster/muster-pmix
	@$@/lib/muster/muster-pmix --major-version; found=$$?; test $$found = $* \
	  || { echo "$@: muster-pmix --major-version gives $$found, not $*" >&2; exit 1; }

# `make fuzz` gives each target in fuzz/ a short run with a fixed seed. It needs clang; see docs/testing.md.
FUZZ_FLAGS = -seed=1 -runs=30000 -max_total_time=15 -max_len=2048 -timeout=60 -verbosity=0 -print_funcs=0
fuzzers = $(patsubst $(srcdir)/%.cpp,%.fuzzer,$(wildcard $(srcdir)/%D%/fuzz/*.cpp))
%.fuzzer: %.cpp %D%/libsim.la $(MUSTER_LIBS)
	$(AM_V_CXXLD)$(MKDIR_P) $*.corpus && $(CXXLINK) $(AM_CPPFLAGS) $(CPPFLAGS) -XCClinker -fsanitize=fuzzer $^
%.fuzzed: %.fuzzer
	$< $(FUZZ_FLAGS) $(addprefix -dict=,$(wildcard $(srcdir)/$*.dict)) $*.corpus $(wildcard $(srcdir)/$*/)
	@echo 'PASS: $*'
.PHONY: fuzz fuzzers
fuzzers: $(fuzzers)
fuzz: fuzzers $(fuzzers:.fuzzer=.fuzzed)
