sdk_HEADERS += \
  framework/muster/bytes.hpp \
  framework/muster/codec.hpp \
  framework/muster/component.hpp \
  framework/muster/connection.hpp \
  framework/muster/descriptor.hpp \
  framework/muster/environment.hpp \
  framework/muster/error.hpp \
  framework/muster/grpcomm.hpp \
  framework/muster/id_set.hpp \
  framework/muster/interface.hpp \
  framework/muster/job.hpp \
  framework/muster/log.hpp \
  framework/muster/loop.hpp \
  framework/muster/odls.hpp \
  framework/muster/parameter.hpp \
  framework/muster/plm.hpp \
  framework/muster/pmi.hpp \
  framework/muster/process.hpp \
  framework/muster/ras.hpp \
  framework/muster/rmaps.hpp \
  framework/muster/regions.hpp \
  framework/muster/shell.hpp \
  framework/muster/text.hpp \
  framework/muster/transport.hpp
