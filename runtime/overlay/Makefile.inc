libruntime_la_SOURCES += \
  %D%/gathers.cpp %D%/gathers.hpp \
  %D%/launcher.cpp %D%/launcher.hpp \
  %D%/neighbour.cpp %D%/neighbour.hpp \
  %D%/overlay.cpp %D%/overlay.hpp \
  %D%/side_links.cpp %D%/side_links.hpp \
  %D%/tree.cpp %D%/tree.hpp
