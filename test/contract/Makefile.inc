# Runs a framework's contract suite on one component. It is installed, for `make check` in a plugin's project.
if HAVE_CMOCKA
component_PROGRAMS += test/muster-contract
else
dist_component_SCRIPTS = %D%/without-cmocka/muster-contract
endif
test_muster_contract_LDADD = test/libsupport.la test/libsim.la $(MUSTER_LIBS)
test_muster_contract_SOURCES = \
  %D%/grpcomm.cpp \
  %D%/jobhook.cpp \
  %D%/main.cpp \
  %D%/odls.cpp \
  %D%/one_host_job.hpp \
  %D%/plm.cpp \
  %D%/pmi.cpp \
  %D%/ras.cpp \
  %D%/rmaps.cpp \
  %D%/subject.hpp \
  %D%/transport.cpp
