liblink_la_SOURCES += \
  %D%/all.hpp \
  %D%/dialect.hpp \
  %D%/library.hpp \
  %D%/links.hpp
