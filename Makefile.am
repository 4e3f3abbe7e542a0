# One non-recursive Makefile. Each folder lists its own files in its Makefile.inc.
ACLOCAL_AMFLAGS = -I m4

# One set of flags for all, so that an object serves both its module and the programs that preload it.
# {fmt} is compiled in, since one more shared library would slow every start.
AM_CPPFLAGS = -I$(srcdir) -I$(srcdir)/framework -DFMT_HEADER_ONLY \
  $(patsubst -I%,-isystem %,$(EVENT_CFLAGS) $(SODIUM_CFLAGS) $(JSON_CFLAGS) $(filter -I%,$(FMT_CFLAGS)) \
                            $(HWLOC_CFLAGS) $(PMIX_CFLAGS) $(LIBDW_CFLAGS) $(VERBS_CFLAGS) $(CMOCKA_CFLAGS))
AM_CXXFLAGS = -std=c++20 -fvisibility=hidden -fvisibility-inlines-hidden \
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers $(WERROR)
MODULE_LDFLAGS = -module -avoid-version -shared -Wl,--as-needed

componentdir = $(pkglibdir)
sdkdir = $(includedir)/muster

bin_PROGRAMS =
check_LTLIBRARIES =
check_PROGRAMS =
EXTRA_PROGRAMS =
component_LTLIBRARIES =
component_PROGRAMS =
lib_LTLIBRARIES =
sdk_HEADERS =
TESTS =
CLEANFILES =
EXTRA_DIST = autogen.sh

noinst_LTLIBRARIES = libframework.la liblink.la libruntime.la
libframework_la_SOURCES =
libframework_la_LIBADD = $(LTDL_LIBS) $(EVENT_LIBS)
liblink_la_SOURCES =
liblink_la_LIBADD = $(SODIUM_LIBS)
libruntime_la_SOURCES =

# The components that are also linked into the programs, as FRAMEWORK_NAME, and their sources.
PRELOADED =
noinst_LTLIBRARIES += libpreloaded.la
libpreloaded_la_SOURCES =

MUSTER_LIBS = libruntime.la libpreloaded.la liblink.la libframework.la

include framework/muster/Makefile.inc
include framework/toolbox/Makefile.inc
include framework/os/Makefile.inc
include framework/mca/Makefile.inc
include framework/hosts/Makefile.inc
include framework/hardware/Makefile.inc
include framework/stacks/Makefile.inc
include framework/job/Makefile.inc
include framework/collective/Makefile.inc

include components/ras/Makefile.inc
include components/plm/Makefile.inc
include components/rmaps/Makefile.inc
include components/odls/Makefile.inc
include components/jobhook/Makefile.inc
include components/pmi/Makefile.inc
include components/transport/Makefile.inc
include components/grpcomm/Makefile.inc

include runtime/parameters/Makefile.inc
include runtime/protocol/Makefile.inc
include runtime/link/Makefile.inc
include runtime/overlay/Makefile.inc
include runtime/job/Makefile.inc
include runtime/parsing/Makefile.inc
include runtime/daemon/Makefile.inc
include runtime/head/Makefile.inc
include runtime/head/placement/Makefile.inc
include runtime/cli/Makefile.inc
include runtime/library/Makefile.inc

include test/Makefile.inc
include contrib/Makefile.inc
include contrib/kit/Makefile.inc
include docs/Makefile.inc
include unity.inc

# An installed tree inside the build folder, which the system tests and the benchmarks run.
.PHONY: stage
stage: all
	$(AM_V_GEN)$(MAKE) -s install prefix='$(abs_builddir)/stage' DESTDIR= INSTALL='$(INSTALL) -C' >/dev/null 2>stage.log \
	  || { cat stage.log; exit 1; }
CLEANFILES += stage.log

clean-local:
	rm -rf stage stage-libpmix*
