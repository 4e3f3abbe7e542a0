# Built from Muster's installed files alone. If pkg-config does not find them, set PKG_CONFIG_PATH to
# PREFIX/lib/pkgconfig.
MODULE = muster_mca_jobhook_accounting.so
CFLAGS ?= -O2 -g -Wall -Wextra

$(MODULE): accounting.c
	$(CC) $(shell pkg-config --cflags-only-I muster-plugin) $(CFLAGS) -fPIC -fvisibility=hidden -shared -o $@ $<

check: $(MODULE)
	$(shell pkg-config --variable=contract muster-plugin) $< --mca jobhook_accounting_file /dev/null

install: $(MODULE)
	install -D -t "$(HOME)/.muster/components" $<

clean:
	rm -f $(MODULE)

.PHONY: check install clean
