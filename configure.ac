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
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.1])
PKG_CHECK_MODULES([PMIX], [pmix >= 4.2])
PKG_CHECK_MODULES([CMOCKA], [cmocka])

# Every host starts `muster` anew for each launch, and loading its shared libraries would take a quarter of that time.
AC_ARG_ENABLE([static-start], [AS_HELP_STRING([--disable-static-start], [link muster against shared libraries only])])
AS_IF([test "$enable_static_start" != no], [
  AC_MSG_CHECKING([whether muster can carry its own libraries])
  # Whole archives, since libtool decides the order of the libraries.
  start_flags='-static-libstdc++ -Wl,--as-needed,--gc-sections,--whole-archive'
  for library in event_core sodium ltdl; do start_flags="$start_flags,$($CXX -print-file-name=lib$library.a)"; done
  start_flags="$start_flags,--no-whole-archive,--dynamic-list=$srcdir/runtime/cli/exports.list"
  saved_libs=$LIBS
  LIBS="$start_flags $LIBS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[extern "C" { int lt_dlinit(); int sodium_init(); void* event_base_new(); }]],
                                  [[return lt_dlinit() + sodium_init() + (event_base_new() == nullptr);]])],
                 [AC_SUBST([START_LDFLAGS], [$start_flags]) AC_MSG_RESULT([yes])],
                 [AC_MSG_RESULT([no])])
  LIBS=$saved_libs
])

AC_ARG_WITH([verbs], [AS_HELP_STRING([--without-verbs], [build without libibverbs and librdmacm])])
have_verbs=no
AS_IF([test "$with_verbs" != no],
      [PKG_CHECK_MODULES([VERBS], [libibverbs librdmacm], [have_verbs=yes],
                         [AS_IF([test "$with_verbs" = yes], [AC_MSG_ERROR([$VERBS_PKG_ERRORS])])])])
AM_CONDITIONAL([HAVE_VERBS], [test "$have_verbs" = yes])

AC_ARG_VAR([PYTEST_FLAGS], [arguments for the system tests of `make check', such as "-k stdin"])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
