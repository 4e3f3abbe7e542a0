# Virtual time and a virtual network. Of what is installed, only muster-contract needs them.
if HAVE_CMOCKA
noinst_LTLIBRARIES += test/libsim.la
else
check_LTLIBRARIES += test/libsim.la
endif
test_libsim_la_SOURCES = \
  %D%/members.cpp %D%/members.hpp \
  %D%/network.cpp %D%/network.hpp \
  %D%/seed.hpp \
  %D%/socket.cpp %D%/socket.hpp \
  %D%/trials.cpp %D%/trials.hpp \
  %D%/virtual_loop.cpp %D%/virtual_loop.hpp

# A whole DVM on simulated hosts. Only the unit tests and contrib/bench need it.
check_LTLIBRARIES += test/libcluster.la
test_libcluster_la_SOURCES = \
  %D%/cluster/cluster.cpp %D%/cluster/cluster.hpp \
  %D%/cluster/computer.cpp %D%/cluster/computer.hpp \
  %D%/cluster/ranks.cpp \
  %D%/cluster/script.hpp \
  %D%/search/account.cpp \
  %D%/search/draw.cpp \
  %D%/search/judge.cpp \
  %D%/search/run.cpp \
  %D%/search/scenario.cpp %D%/search/scenario.hpp \
  %D%/search/search.cpp %D%/search/search.hpp \
  %D%/search/workload.cpp %D%/search/workload.hpp
