AC_PREREQ([2.69])
AC_INIT([Muster], [0.2.0], [], [muster])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_SRCDIR([framework/muster/component.hpp])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects nostdinc no-define tar-ustar -Wall -Wno-portability -Wno-override])
AM_SILENT_RULES([yes])

AC_PROG_CXX
AM_PROG_AR
AC_PROG_LN_S
AC_LANG([C++])
LT_INIT([dlopen disable-static pic-only])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([unity], [AS_HELP_STRING([--disable-unity], [compile file by file, not folder by folder])])
AM_CONDITIONAL([UNITY], [test "$enable_unity" != no])

AC_CHECK_LIB([ltdl], [lt_dladvise_init], [AC_SUBST([LTDL_LIBS], [-lltdl])],
             [AC_MSG_ERROR([libltdl is missing; contrib/install-deps installs it])])
PKG_CHECK_MODULES([EVENT], [libevent_core >= 2.1])
PKG_CHECK_MODULES([SODIUM], [libsodium])
PKG_CHECK_MODULES([JSON], [nlohmann_json])
PKG_CHECK_MODULES([FMT], [fmt >= 8])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.1])
PKG_CHECK_MODULES([PMIX], [pmix >= 4.2])
# Libraries of their own before glibc 2.34.
AC_SEARCH_LIBS([dladdr], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])

# The next checks must see the headers that the build will see.
saved_cppflags=$CPPFLAGS
CPPFLAGS="$EVENT_CFLAGS $SODIUM_CFLAGS $JSON_CFLAGS $FMT_CFLAGS $HWLOC_CFLAGS $PMIX_CFLAGS $CPPFLAGS"
# Under conda and Spack, GNU libiconv's header may hide the C library's.
AC_CHECK_DECL([_LIBICONV_VERSION], [LIBS="$($PKG_CONFIG --libs-only-L libevent_core fmt) -liconv $LIBS"], [],
              [[#include <iconv.h>]])

# Every host starts `muster` anew for each launch, and loading its shared libraries would take a quarter of that time.
AC_ARG_ENABLE([static-start],
              [AS_HELP_STRING([--disable-static-start], [link the programs against shared libraries only])])
static_start=no
AS_IF([test "$enable_static_start" != no], [
  AC_MSG_CHECKING([for the archives of a static start])
  saved_libs=$LIBS
  # An archive goes with the headers only if it lies beside the library that a shared link would take.
  AC_LANG_CONFTEST([AC_LANG_PROGRAM])
  linked=$($CXX $CXXFLAGS $LDFLAGS -o conftest conftest.$ac_ext -Wl,--trace \
           $EVENT_LIBS $SODIUM_LIBS $HWLOC_LIBS $PMIX_LIBS $LTDL_LIBS 2>&AS_MESSAGE_LOG_FD)
  archives=
  for library in event_core sodium ltdl; do
    archives="$archives,$(realpath -m "$(echo "$linked" | grep -o -m 1 "/[[^ (]]*/lib$library\.")a")"
  done
  AC_MSG_RESULT([${archives@%:@,}])

  AC_MSG_CHECKING([whether they and libstdc++.a link, and match their headers])
  # Whole archives, since libtool decides the order of the libraries.
  start_flags="-static-libstdc++ -Wl,--as-needed,--gc-sections,--whole-archive$archives,--no-whole-archive"
  start_flags="$start_flags,--dynamic-list=$srcdir/runtime/cli/exports.list"
  LIBS="$start_flags -static-libgcc $LIBS"
  AC_RUN_IFELSE([AC_LANG_PROGRAM([[#include <event2/event.h>
                                   #include <ltdl.h>
                                   #include <sodium.h>
                                   #include <string>]],
                                 [[return lt_dlinit() != 0 || std::string(event_get_version()) != LIBEVENT_VERSION ||
                                          std::string(sodium_version_string()) != SODIUM_VERSION_STRING;]])],
                [static_start=yes], [], [:])
  AC_MSG_RESULT([$static_start])
  LIBS=$saved_libs
])
CPPFLAGS=$saved_cppflags
AS_IF([test "$static_start" = yes],
      [AC_SUBST([START_LDFLAGS], [$start_flags])
       AC_SUBST([HELPER_START_LDFLAGS], ['-static-libstdc++ -static-libgcc'])],
      [test "$enable_static_start" = yes],
      [AC_MSG_ERROR([a static start needs libstdc++.a and ${archives@%:@,}, of the versions of their headers])])

AC_ARG_WITH([cmocka], [AS_HELP_STRING([--without-cmocka], [build without the tests and the contract suites])])
have_cmocka=no
AS_IF([test "$with_cmocka" != no],
      [PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes],
                         [AS_IF([test "$with_cmocka" = yes], [AC_MSG_ERROR([$CMOCKA_PKG_ERRORS])])])])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_WITH([verbs], [AS_HELP_STRING([--without-verbs], [build without libibverbs and librdmacm])])
have_verbs=no
AS_IF([test "$with_verbs" != no],
      [PKG_CHECK_MODULES([VERBS], [libibverbs librdmacm], [have_verbs=yes],
                         [AS_IF([test "$with_verbs" = yes], [AC_MSG_ERROR([$VERBS_PKG_ERRORS])])])])
AM_CONDITIONAL([HAVE_VERBS], [test "$have_verbs" = yes])

AC_ARG_WITH([libdw], [AS_HELP_STRING([--without-libdw], [build without libdw: `muster stacks' then shows no frames])])
have_libdw=no
AS_IF([test "$with_libdw" != no],
      [PKG_CHECK_MODULES([LIBDW], [libdw libelf], [have_libdw=yes],
                         [AS_IF([test "$with_libdw" = yes], [AC_MSG_ERROR([$LIBDW_PKG_ERRORS])])])])
AM_CONDITIONAL([HAVE_LIBDW], [test "$have_libdw" = yes])

AC_ARG_VAR([PYTEST_FLAGS], [arguments for the system tests of `make check', such as "-k stdin"])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([static start: $static_start; verbs: $have_verbs; libdw: $have_libdw; tests (CMocka): $have_cmocka])
