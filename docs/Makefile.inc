dist_man1_MANS = %D%/muster.1
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = contrib/completion/muster

# bash looks a command's completion up by its name.
install-data-hook:
	cd '$(DESTDIR)$(completiondir)' && rm -f mpiexec.muster && $(LN_S) muster mpiexec.muster

uninstall-local:
	rm -f '$(DESTDIR)$(completiondir)/mpiexec.muster'

# Writes the pages that come from the declarations of options and parameters. A test fails if one is stale.
DESCRIBE = env -i stage/bin/muster describe
.PHONY: manuals
manuals: stage
	$(DESCRIBE) man >$(srcdir)/%D%/muster.1
	$(DESCRIBE) commands >$(srcdir)/%D%/commands.md
	$(DESCRIBE) parameters >$(srcdir)/%D%/parameter-reference.md
	$(DESCRIBE) launchers >$(srcdir)/%D%/other-launchers.md
	$(DESCRIBE) completion >$(srcdir)/contrib/completion/muster
