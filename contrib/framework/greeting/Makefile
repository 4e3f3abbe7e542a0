# Built from Muster's installed files alone. If pkg-config does not find them, set PKG_CONFIG_PATH to
# PREFIX/lib/pkgconfig.
MODULES = muster_mca_greeting_english.so muster_mca_greeting_german.so muster_mca_odls_welcome.so
CXXFLAGS ?= -O2 -g -Wall -Wextra
BUILD_MODULE = $(CXX) $(shell pkg-config --cflags muster-plugin) $(CXXFLAGS) -fPIC -fvisibility=hidden -shared -o $@ $<

all: $(MODULES) hello

muster_mca_greeting_%.so: %.cpp greeting.hpp
	$(BUILD_MODULE)

muster_mca_odls_%.so: %.cpp greeting.hpp
	$(BUILD_MODULE)

hello: hello.cpp greeting.hpp
	$(CXX) $(shell pkg-config --cflags muster) $(CXXFLAGS) -o $@ $< $(shell pkg-config --libs muster)

install: $(MODULES)
	install -D -t "$(HOME)/.muster/components" $^

clean:
	rm -f $(MODULES) hello

.PHONY: all install clean
