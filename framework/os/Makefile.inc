libframework_la_SOURCES += %D%/event_loop.cpp %D%/event_loop.hpp
