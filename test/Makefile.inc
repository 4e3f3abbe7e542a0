# The unit tests are one program: `test/units 'codec_*'` runs some of them.
check_PROGRAMS += test/units
TESTS += test/units
test_units_LDADD = test/libsim.la $(MUSTER_LIBS) $(CMOCKA_LIBS)
test_units_SOURCES = %D%/unit/main.cpp %D%/unit/check.hpp
test_units_SOURCES += %D%/unit/codec_test.cpp

# Virtual time and a virtual network.
check_LTLIBRARIES = test/libsim.la
test_libsim_la_SOURCES = \
  %D%/sim/network.cpp %D%/sim/network.hpp \
  %D%/sim/seed.hpp \
  %D%/sim/socket.cpp %D%/sim/socket.hpp \
  %D%/sim/virtual_loop.cpp %D%/sim/virtual_loop.hpp
