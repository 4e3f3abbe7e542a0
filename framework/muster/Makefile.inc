sdk_HEADERS += \
  %D%/bytes.hpp \
  %D%/codec.hpp \
  %D%/component.hpp \
  %D%/connection.hpp \
  %D%/descriptor.hpp \
  %D%/environment.hpp \
  %D%/error.hpp \
  %D%/framework.hpp \
  %D%/grpcomm.hpp \
  %D%/id_set.hpp \
  %D%/interface.hpp \
  %D%/job.hpp \
  %D%/jobhook.h \
  %D%/jobhook.hpp \
  %D%/log.hpp \
  %D%/loop.hpp \
  %D%/odls.hpp \
  %D%/parameter.hpp \
  %D%/plm.hpp \
  %D%/pmi.hpp \
  %D%/process.hpp \
  %D%/ras.hpp \
  %D%/regions.hpp \
  %D%/rmaps.hpp \
  %D%/shell.hpp \
  %D%/text.hpp \
  %D%/transport.hpp
