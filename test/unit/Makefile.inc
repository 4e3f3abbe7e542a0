# The unit tests are one program: `test/units 'codec_*'` runs some of them.
if HAVE_CMOCKA
check_PROGRAMS += test/units
TESTS += test/units
endif
test_units_LDADD = test/libsupport.la test/libcluster.la test/libsim.la librank.la $(MUSTER_LIBS)
test_units_SOURCES = \
  %D%/cluster_diagnosis_test.cpp \
  %D%/cluster_hooks_test.cpp \
  %D%/cluster_hosts_test.cpp \
  %D%/cluster_restarts_test.cpp \
  %D%/cluster_services_test.cpp \
  %D%/cluster_standing_test.cpp \
  %D%/cluster_test.cpp \
  %D%/codec_test.cpp \
  %D%/collective_test.cpp \
  %D%/daemon_test.cpp \
  %D%/devices_test.cpp \
  %D%/host_states_test.cpp \
  %D%/hosts_test.cpp \
  %D%/library_test.cpp \
  %D%/link_test.cpp \
  %D%/main.cpp \
  %D%/mapper_test.cpp \
  %D%/network_test.cpp \
  %D%/overlay_test.cpp \
  %D%/parameters_test.cpp \
  %D%/placement_test.cpp \
  %D%/placing.cpp \
  %D%/placing.hpp \
  %D%/pmi_simple_test.cpp \
  %D%/pmi_test.cpp \
  %D%/pool_test.cpp \
  %D%/rank_map_test.cpp \
  %D%/search_test.cpp \
  %D%/selector_test.cpp \
  %D%/text_test.cpp \
  %D%/transport_test.cpp \
  %D%/wanted_test.cpp \
  %D%/whole_cluster.hpp

# The recorded placements are compiled in, so that the program runs from any folder.
nodist_test_units_SOURCES = test/data/placement.cpp
CLEANFILES += test/data/placement.cpp
test/data/placement.cpp: test/data/placement.tsv Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { echo 'namespace muster::test::placing_tests {'; \
	  echo 'const char* recorded_placements() { return R"('; cat $<; echo ')"; } }'; } >$@
