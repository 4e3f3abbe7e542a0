libruntime_la_SOURCES += \
  %D%/binding_cycle.cpp %D%/binding_cycle.hpp \
  %D%/device_policy.cpp %D%/device_policy.hpp \
  %D%/host_choice.cpp %D%/host_choice.hpp \
  %D%/map_words.hpp \
  %D%/mapper.hpp \
  %D%/placement_options.cpp %D%/placement_options.hpp \
  %D%/policy.cpp %D%/policy.hpp \
  %D%/request.cpp %D%/request.hpp \
  %D%/spawn_keys.cpp %D%/spawn_keys.hpp
