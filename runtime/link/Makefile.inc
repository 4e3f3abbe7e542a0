liblink_la_SOURCES += \
  %D%/contact.cpp %D%/contact.hpp \
  %D%/death_watch.cpp %D%/death_watch.hpp \
  %D%/dial.cpp %D%/dial.hpp \
  %D%/handshake.cpp %D%/handshake.hpp \
  %D%/link.cpp %D%/link.hpp \
  %D%/link_regions.cpp %D%/link_regions.hpp \
  %D%/reception.cpp %D%/reception.hpp \
  %D%/seal.cpp %D%/seal.hpp \
  %D%/switchboard.cpp %D%/switchboard.hpp
