# Builds the component from Muster's installed files alone.
MODULE = muster_mca_plugin_framework_plugin_name.so
SOURCES = $(wildcard *.plugin_source)
plugin_languageFLAGS ?= -O2 -g -Wall -Wextra

# Options for the contract suite, such as: --mca plugin_framework_base_verbose 40
CHECK_OPTIONS =
# Muster searches this folder without being told.
componentdir = $(HOME)/.muster/components

# The installation that wrote this project, or else whichever pkg-config finds.
MUSTER_PKGCONFIG = plugin_pkgconfig
ask = $(shell PKG_CONFIG_PATH=$(MUSTER_PKGCONFIG):"$$PKG_CONFIG_PATH" pkg-config $1 muster-plugin)

$(MODULE): $(SOURCES) $(wildcard *.plugin_header)
	$(plugin_compiler) $(call ask,plugin_cflags) $(CPPFLAGS) $(plugin_languageFLAGS) -fPIC -fvisibility=hidden -shared -Wl,-z,defs \
	  $(LDFLAGS) -o $@ $(SOURCES) $(LDLIBS)

all: $(MODULE)

check: $(MODULE)
	$(call ask,--variable=contract) $(MODULE) $(CHECK_OPTIONS)

install: $(MODULE)
	install -D -t "$(DESTDIR)$(componentdir)" $(MODULE)

uninstall:
	rm -f "$(DESTDIR)$(componentdir)/$(MODULE)"

clean:
	rm -f $(MODULE)

.PHONY: all check install uninstall clean
