libframework_la_SOURCES += %D%/event_loop.cpp %D%/event_loop.hpp
libframework_la_SOURCES += %D%/stream_connection.cpp %D%/stream_connection.hpp
libframework_la_SOURCES += %D%/children.cpp %D%/children.hpp %D%/lineage.cpp %D%/lineage.hpp %D%/spawn.cpp %D%/spawn.hpp
