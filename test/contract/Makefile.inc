# Runs a framework's contract suite on one component. It is installed, for `make check` in a plugin's project.
component_PROGRAMS += test/muster-contract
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
