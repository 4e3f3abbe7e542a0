if HAVE_CMOCKA
noinst_LTLIBRARIES += test/libsupport.la
endif
test_libsupport_la_LIBADD = $(CMOCKA_LIBS)
test_libsupport_la_SOURCES = \
  %D%/check.cpp %D%/check.hpp \
  %D%/pattern.hpp \
  %D%/sandbox.cpp %D%/sandbox.hpp \
  %D%/temporary_folder.hpp \
  %D%/values.hpp
