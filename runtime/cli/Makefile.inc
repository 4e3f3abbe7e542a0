bin_PROGRAMS += muster
muster_LDADD = $(MUSTER_LIBS)
muster_LDFLAGS = $(START_LDFLAGS) -Wl,--dynamic-list=$(srcdir)/%D%/mpir.list
EXTRA_DIST += %D%/exports.list %D%/mpir.list
muster_SOURCES = \
  %D%/awaited_file.cpp %D%/awaited_file.hpp \
  %D%/files.cpp %D%/files.hpp \
  %D%/main.cpp \
  %D%/mpir.cpp %D%/mpir.hpp \
  %D%/name_service.cpp %D%/name_service.hpp \
  %D%/singleton.cpp %D%/singleton.hpp \
  %D%/watchdog.cpp %D%/watchdog.hpp \
  %D%/batch/counts.cpp %D%/batch/counts.hpp \
  %D%/batch/graph.cpp %D%/batch/graph.hpp \
  %D%/batch/job_list.cpp %D%/batch/job_list.hpp \
  %D%/batch/log.cpp %D%/batch/log.hpp \
  %D%/batch/preflight.cpp %D%/batch/preflight.hpp \
  %D%/batch/ready_queue.hpp \
  %D%/batch/results.cpp %D%/batch/results.hpp \
  %D%/batch/runner.cpp %D%/batch/runner.hpp \
  %D%/batch/shell_syntax.cpp %D%/batch/shell_syntax.hpp \
  %D%/batch/successes.cpp %D%/batch/successes.hpp \
  %D%/batch/template.cpp %D%/batch/template.hpp \
  %D%/commands/batch.cpp \
  %D%/commands/check.cpp \
  %D%/commands/commands.hpp \
  %D%/commands/control.cpp \
  %D%/commands/describe.cpp \
  %D%/commands/info.cpp \
  %D%/commands/job_client.cpp %D%/commands/job_client.hpp \
  %D%/commands/join.cpp \
  %D%/commands/logs.cpp \
  %D%/commands/new_plugin.cpp \
  %D%/commands/run.cpp \
  %D%/commands/start.cpp \
  %D%/dvm/client_listener.cpp %D%/dvm/client_listener.hpp \
  %D%/dvm/directory.cpp %D%/dvm/directory.hpp \
  %D%/dvm/discovery.cpp %D%/dvm/discovery.hpp \
  %D%/dvm/discovery_socket.cpp %D%/dvm/discovery_socket.hpp \
  %D%/dvm/fallback_sockets.cpp %D%/dvm/fallback_sockets.hpp \
  %D%/dvm/key_file.cpp %D%/dvm/key_file.hpp \
  %D%/dvm/standing_head.cpp %D%/dvm/standing_head.hpp \
  %D%/info/inventory.cpp %D%/info/inventory.hpp \
  %D%/info/json.cpp \
  %D%/info/parsable.cpp \
  %D%/info/text.cpp \
  %D%/options/combinations.cpp %D%/options/combinations.hpp \
  %D%/options/command_line.cpp %D%/options/command_line.hpp \
  %D%/options/compatible_options.cpp \
  %D%/options/completion.cpp \
  %D%/options/component_options.cpp %D%/options/component_options.hpp \
  %D%/options/declarations.hpp \
  %D%/options/foreign_options.cpp %D%/options/foreign_options.hpp \
  %D%/options/hints.cpp %D%/options/hints.hpp \
  %D%/options/lacking_options.cpp %D%/options/lacking_options.hpp \
  %D%/options/manual.cpp %D%/options/manual.hpp \
  %D%/options/option_parts.hpp \
  %D%/options/options.cpp \
  %D%/options/other_launchers.cpp %D%/options/other_launchers.hpp \
  %D%/options/values.cpp %D%/options/values.hpp \
  %D%/options/verbs.cpp \
  %D%/output/console.cpp %D%/output/console.hpp \
  %D%/output/evidence.cpp %D%/output/evidence.hpp \
  %D%/output/format.cpp %D%/output/format.hpp \
  %D%/output/held_job.cpp %D%/output/held_job.hpp \
  %D%/output/held_output.cpp %D%/output/held_output.hpp \
  %D%/output/json.cpp %D%/output/json.hpp \
  %D%/output/pattern.cpp %D%/output/pattern.hpp \
  %D%/output/presenter.cpp %D%/output/presenter.hpp \
  %D%/output/screen.cpp %D%/output/screen.hpp \
  %D%/output/sink.cpp %D%/output/sink.hpp \
  %D%/output/spill_store.cpp %D%/output/spill_store.hpp \
  %D%/output/stack_report.cpp %D%/output/stack_report.hpp \
  %D%/output/state_names.hpp \
  %D%/output/style.hpp \
  %D%/output/tables.cpp %D%/output/tables.hpp \
  %D%/output/writer.cpp %D%/output/writer.hpp \
  %D%/session/background.cpp %D%/session/background.hpp \
  %D%/session/dvm_head.cpp %D%/session/dvm_head.hpp \
  %D%/session/foreground.hpp \
  %D%/session/head_probe.hpp \
  %D%/session/head_watch.cpp %D%/session/head_watch.hpp \
  %D%/session/input.cpp %D%/session/input.hpp \
  %D%/session/input_reader.cpp %D%/session/input_reader.hpp \
  %D%/session/local_socket.cpp %D%/session/local_socket.hpp \
  %D%/session/private_head.cpp %D%/session/private_head.hpp \
  %D%/session/prompter.cpp %D%/session/prompter.hpp \
  %D%/session/raw_terminal.cpp %D%/session/raw_terminal.hpp \
  %D%/session/runs.cpp %D%/session/runs.hpp \
  %D%/session/session.cpp %D%/session/session.hpp \
  %D%/session/submission.cpp %D%/session/submission.hpp

# These are in the library because the unit tests and a fuzzer draw plans too.
libruntime_la_SOURCES += \
  %D%/output/drawing.cpp %D%/output/drawing.hpp \
  %D%/output/like_hosts.cpp %D%/output/like_hosts.hpp

install-exec-hook:
	$(MKDIR_P) '$(DESTDIR)$(bindir)'
	cd '$(DESTDIR)$(bindir)' && rm -f mpiexec.muster && $(LN_S) muster mpiexec.muster

uninstall-hook:
	rm -f '$(DESTDIR)$(bindir)/mpiexec.muster'
