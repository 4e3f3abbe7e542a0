# The unit tests are one program: `test/units 'codec_*'` runs some of them.
check_PROGRAMS += test/units
TESTS += test/units
test_units_LDADD = $(MUSTER_LIBS) $(CMOCKA_LIBS)
test_units_SOURCES = %D%/unit/main.cpp %D%/unit/check.hpp
test_units_SOURCES += %D%/unit/codec_test.cpp
