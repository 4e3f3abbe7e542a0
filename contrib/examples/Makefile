# Builds the examples against an installed libmuster. If pkg-config does not find it, say where it is:
#   make PKG_CONFIG_PATH=PREFIX/lib/pkgconfig
# From another folder, `make -f PATH/Makefile` builds them there.
PKG_CONFIG ?= pkg-config
CXXFLAGS ?= -O2 -Wall -Wextra
vpath %.cpp $(dir $(lastword $(MAKEFILE_LIST)))

EXAMPLES = fragmented_sum resource_plan trace_server
PACKAGES = muster

all: $(EXAMPLES)

trace_server: PACKAGES += zlib

%.o: %.cpp
	flags=$$($(PKG_CONFIG) --cflags $(PACKAGES)) && $(CXX) $$flags $(CPPFLAGS) $(CXXFLAGS) -c -o $@ $<

$(EXAMPLES): %: %.o
	libs=$$($(PKG_CONFIG) --libs $(PACKAGES)) && $(CXX) $(LDFLAGS) -o $@ $< $$libs

clean:
	rm -f $(EXAMPLES) $(EXAMPLES:=.o)

.PHONY: all clean
