libframework_la_SOURCES += %D%/event_loop.cpp %D%/event_loop.hpp
libframework_la_SOURCES += %D%/stream_connection.cpp %D%/stream_connection.hpp
