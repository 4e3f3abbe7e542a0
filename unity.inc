# A target's sources in one folder are compiled as one unit. Most of a file's time goes to the standard headers, so a
# whole build is several times quicker. `--disable-unity`, or `make APART=runtime/head/`, compiles file by file.

# The objects, with the ending $2, for the sources $1.
objects = $(patsubst %.cpp,%$2,$(call by_folder,$(filter %.cpp,$1)))
# The same for a small target, whose folders together make one unit.
one_object = $(patsubst %.cpp,%$2,$(call together,$(filter %.cpp,$1)))
if UNITY
together = $(call as_unit,$(dir $(word 1,$1)),$1)
by_folder = $(foreach folder,$(sort $(dir $1)),$(call as_unit,$(folder),$(call in_folder,$(folder),$1)))
else
together = $1
by_folder = $1
endif
in_folder = $(strip $(foreach file,$2,$(if $(filter $1,$(dir $(file))),$(file))))
as_unit = $(if $(and $(word 2,$2),$(filter-out $(APART),$1)),$(call unit,$(basename $(word 1,$2))-$(words $2).unit.cpp,$2),$2)
unit = $1$(eval parts_of_$1 := $2)

.PRECIOUS: %.unit.cpp
%.unit.cpp:
	@$(MKDIR_P) $(@D)/$(DEPDIR) && printf '#include "%s"\n' $(parts_of_$@) >$@
unit_files = $(wildcard $(addsuffix /$1,*/* */*/* */*/*/*))
$(call unit_files,*.unit.cpp): Makefile
-include $(call unit_files,$(DEPDIR)/*.unit.P*)
CLEANFILES += $(call unit_files,*.unit.cpp) $(call unit_files,$(DEPDIR)/*.unit.P*)

# These take the place of the lists that automake would make.
am_libframework_la_OBJECTS = $(call objects,$(libframework_la_SOURCES),.lo)
am_libtoolbox_la_OBJECTS = $(call objects,$(libtoolbox_la_SOURCES),.lo)
am_liblaunch_la_OBJECTS = $(call objects,$(liblaunch_la_SOURCES),.lo)
am_libpreloaded_la_OBJECTS = $(call objects,$(libpreloaded_la_SOURCES),.lo)
am_liblink_la_OBJECTS = $(call objects,$(liblink_la_SOURCES),.lo)
am_libruntime_la_OBJECTS = $(call objects,$(libruntime_la_SOURCES),.lo)
am_librank_la_OBJECTS = $(call one_object,$(librank_la_SOURCES),.lo)
am_libmuster_la_OBJECTS = $(call one_object,$(libmuster_la_SOURCES),.lo)
am_muster_OBJECTS = $(call objects,$(muster_SOURCES),.o)
am_muster_pmix_OBJECTS = $(call objects,$(muster_pmix_SOURCES),.o)
am_muster_mca_plm_slurm_la_OBJECTS = $(call objects,$(muster_mca_plm_slurm_la_SOURCES),.lo)
am_muster_mca_jobhook_script_la_OBJECTS = $(call objects,$(muster_mca_jobhook_script_la_SOURCES),.lo)
am_muster_mca_plm_ssh_la_OBJECTS = $(call objects,$(muster_mca_plm_ssh_la_SOURCES),.lo)
am_muster_mca_pmi_pmix_la_OBJECTS = $(call objects,$(muster_mca_pmi_pmix_la_SOURCES),.lo)
am_muster_mca_pmi_simple_la_OBJECTS = $(call objects,$(muster_mca_pmi_simple_la_SOURCES),.lo)
am_muster_mca_transport_tcp_la_OBJECTS = $(call objects,$(muster_mca_transport_tcp_la_SOURCES),.lo)
am_muster_support_verbs_la_OBJECTS = $(call objects,$(muster_support_verbs_la_SOURCES),.lo)
am_muster_support_libdw_la_OBJECTS = $(call objects,$(muster_support_libdw_la_SOURCES),.lo)
am_test_libsupport_la_OBJECTS = $(call objects,$(test_libsupport_la_SOURCES),.lo)
am_test_libsim_la_OBJECTS = $(call objects,$(test_libsim_la_SOURCES),.lo)
am_test_units_OBJECTS = $(call objects,$(test_units_SOURCES),.o)
am_test_muster_contract_OBJECTS = $(call objects,$(test_muster_contract_SOURCES),.o)
am_test_libcluster_la_OBJECTS = $(call objects,$(test_libcluster_la_SOURCES),.lo)
