# Built as any third party's component is: from Muster's installed files alone. If pkg-config does not find them,
# set PKG_CONFIG_PATH to PREFIX/lib/pkgconfig.
MODULE = muster_mca_odls_wrap.so
CXXFLAGS ?= -O2 -g -Wall -Wextra

$(MODULE): wrap.cpp
	$(CXX) $(shell pkg-config --cflags muster-plugin) $(CXXFLAGS) -fPIC -fvisibility=hidden -shared -o $@ $<

check: $(MODULE)
	$(shell pkg-config --variable=contract muster-plugin) $< --mca odls_wrap_command env

install: $(MODULE)
	install -D -t "$(HOME)/.muster/components" $<

clean:
	rm -f $(MODULE)

.PHONY: check install clean
