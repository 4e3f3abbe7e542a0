libruntime_la_SOURCES += \
  %D%/allocation.cpp %D%/allocation.hpp \
  %D%/attempt.cpp %D%/attempt.hpp \
  %D%/binder.cpp %D%/binder.hpp \
  %D%/candidates.cpp %D%/candidates.hpp \
  %D%/cycle.cpp %D%/cycle.hpp \
  %D%/draft.cpp %D%/draft.hpp \
  %D%/host_choice.cpp %D%/host_choice.hpp \
  %D%/mapper.hpp \
  %D%/node.hpp \
  %D%/offer.cpp %D%/offer.hpp \
  %D%/placement.hpp \
  %D%/plan.cpp %D%/plan.hpp \
  %D%/policy.cpp %D%/policy.hpp \
  %D%/pool.cpp %D%/pool.hpp \
  %D%/ranking.cpp %D%/ranking.hpp \
  %D%/refusal.cpp %D%/refusal.hpp \
  %D%/request.cpp %D%/request.hpp
