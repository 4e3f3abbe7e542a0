liblink_la_SOURCES += \
  %D%/all.hpp \
  %D%/library.hpp \
  %D%/links.hpp
