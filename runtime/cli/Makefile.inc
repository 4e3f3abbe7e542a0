muster_LDADD = $(MUSTER_LIBS)
muster_LDFLAGS = $(START_LDFLAGS)
muster_SOURCES = %D%/main.cpp %D%/commands.hpp %D%/run.cpp %D%/check.cpp %D%/describe.cpp \
  %D%/files.cpp %D%/files.hpp %D%/input.cpp %D%/input.hpp %D%/local_socket.cpp %D%/local_socket.hpp \
  %D%/private_head.cpp %D%/private_head.hpp %D%/prompter.cpp %D%/prompter.hpp %D%/session.cpp %D%/session.hpp \
  %D%/submission.cpp %D%/submission.hpp \
  %D%/options/command_line.cpp %D%/options/command_line.hpp %D%/options/completion.cpp %D%/options/declarations.hpp \
  %D%/options/manual.cpp %D%/options/manual.hpp %D%/options/options.cpp %D%/options/values.cpp \
  %D%/options/values.hpp %D%/options/verbs.cpp \
  %D%/output/json.cpp %D%/output/json.hpp %D%/output/presenter.cpp %D%/output/presenter.hpp %D%/output/screen.cpp \
  %D%/output/screen.hpp %D%/output/style.hpp %D%/output/wording.cpp %D%/output/wording.hpp %D%/output/writer.cpp \
  %D%/output/writer.hpp \
  %D%/dvm/control.cpp %D%/dvm/directory.cpp %D%/dvm/directory.hpp %D%/dvm/discovery.cpp %D%/dvm/discovery.hpp \
  %D%/dvm/join.cpp %D%/dvm/key_file.cpp %D%/dvm/key_file.hpp %D%/dvm/meeting_place.cpp %D%/dvm/meeting_place.hpp \
  %D%/dvm/standing_head.cpp %D%/dvm/standing_head.hpp %D%/dvm/start.cpp \
  %D%/batch/batch.cpp %D%/batch/job_file.cpp %D%/batch/job_file.hpp %D%/batch/log.cpp %D%/batch/log.hpp \
  %D%/batch/tally.cpp %D%/batch/tally.hpp \
  %D%/info.cpp %D%/info.hpp %D%/info_inventory.cpp %D%/info_inventory.hpp %D%/info_json.cpp %D%/info_parsable.cpp \
  %D%/info_text.cpp %D%/new_plugin.cpp %D%/new_plugin.hpp
bin_PROGRAMS += muster

install-exec-hook:
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	cd '$(DESTDIR)$(bindir)' && rm -f mpiexec.muster && $(LN_S) muster mpiexec.muster

uninstall-hook:
	rm -f '$(DESTDIR)$(bindir)/mpiexec.muster'
