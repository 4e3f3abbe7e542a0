libruntime_la_SOURCES += \
  %D%/allocation.cpp %D%/allocation.hpp \
  %D%/attempt.cpp %D%/attempt.hpp \
  %D%/binder.cpp %D%/binder.hpp \
  %D%/candidates.cpp %D%/candidates.hpp \
  %D%/capacity.cpp %D%/capacity.hpp \
  %D%/cycle.cpp %D%/cycle.hpp \
  %D%/device_cpus.cpp %D%/device_cpus.hpp \
  %D%/device_dealer.cpp %D%/device_dealer.hpp \
  %D%/device_stock.cpp %D%/device_stock.hpp \
  %D%/gpu_holds.hpp \
  %D%/node.hpp \
  %D%/partial_placement.cpp %D%/partial_placement.hpp \
  %D%/placement.hpp \
  %D%/plan.cpp %D%/plan.hpp \
  %D%/pool.cpp %D%/pool.hpp \
  %D%/ranking.cpp %D%/ranking.hpp \
  %D%/refusal.cpp %D%/refusal.hpp \
  %D%/spares.cpp %D%/spares.hpp
