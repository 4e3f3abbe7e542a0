# The plugin kit: what pkg-config and CMake read, and the templates of `muster new`.
kit_pkgconfigdir = $(libdir)/pkgconfig
kit_cmakedir = $(libdir)/cmake/muster
kit_pkgconfig_DATA = %D%/muster-plugin.pc %D%/muster.pc
kit_cmake_DATA = %D%/muster-config.cmake %D%/muster-config-version.cmake
CLEANFILES += $(kit_pkgconfig_DATA) $(kit_cmake_DATA)

templatedir = $(pkgdatadir)/templates
template_DATA = $(wildcard $(srcdir)/contrib/templates/*.cpp $(srcdir)/contrib/templates/*.c)
template_projectdir = $(templatedir)/project
template_project_DATA = $(wildcard $(srcdir)/contrib/templates/project/*)

# Fills in a file that is installed in folder $1, and that knows its own folder as the variable $2.
kit_path = $(if $(filter /%,$(call way_to,$1,$3)),,$${$2}/)$(call way_to,$1,$3)
kit_fill = $(MKDIR_P) $(@D) && sed -e 's|[@]version@|$(PACKAGE_VERSION)|' \
  $(foreach folder,includedir componentdir libdir,-e 's|[@]$(folder)@|$(call kit_path,$1,$2,$($(folder)))|') $< >$@

$(kit_pkgconfig_DATA): %: %.in Makefile
	$(AM_V_GEN)$(call kit_fill,$(kit_pkgconfigdir),pcfiledir)
$(kit_cmake_DATA): %: %.in Makefile
	$(AM_V_GEN)$(call kit_fill,$(kit_cmakedir),CMAKE_CURRENT_LIST_DIR)
