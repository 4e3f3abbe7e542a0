libruntime_la_SOURCES += \
  %D%/briefing_file.cpp %D%/briefing_file.hpp \
  %D%/channel.cpp %D%/channel.hpp \
  %D%/answer_merger.cpp %D%/answer_merger.hpp \
  %D%/dvm_config.hpp \
  %D%/keeper_desk.hpp \
  %D%/launcher.cpp %D%/launcher.hpp \
  %D%/overlay.cpp %D%/overlay.hpp \
  %D%/rendezvous.cpp %D%/rendezvous.hpp \
  %D%/routes.cpp %D%/routes.hpp \
  %D%/sequencer.cpp %D%/sequencer.hpp \
  %D%/shape.cpp %D%/shape.hpp \
  %D%/side_links.cpp %D%/side_links.hpp \
  %D%/tally_merger.cpp %D%/tally_merger.hpp \
  %D%/tree.cpp %D%/tree.hpp \
  %D%/uplink.cpp %D%/uplink.hpp
