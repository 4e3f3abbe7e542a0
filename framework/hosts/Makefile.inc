libframework_la_SOURCES += \
  %D%/entry_lines.cpp %D%/entry_lines.hpp \
  %D%/host_aliases.cpp %D%/host_aliases.hpp \
  %D%/host_identity.cpp %D%/host_identity.hpp \
  %D%/host_list.cpp %D%/host_list.hpp \
  %D%/named_hosts.cpp %D%/named_hosts.hpp \
  %D%/rankfile.cpp %D%/rankfile.hpp
