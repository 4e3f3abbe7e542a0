libframework_la_SOURCES += \
  %D%/binding_table.cpp %D%/binding_table.hpp \
  %D%/rank_map.cpp %D%/rank_map.hpp
