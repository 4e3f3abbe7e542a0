#include "runtime/daemon/topology_file.hpp"

#include <sys/stat.h>

#include <muster/descriptor.hpp>

#include "framework/mca/guard.hpp"

namespace muster::daemon {

namespace {
/// The drivers of many GPUs take seconds to wake.
constexpr Duration time_for_discovery = std::chrono::seconds(20);
}  // namespace

void TopologyFile::ask(JobId job, const std::string& components, PmiServices::Reply<std::string> reply) {
  waiting_.emplace_back(job, std::move(reply));
  if (xml_) {
    work_ = loop_.after({}, [this] { answer(); });
  } else if (!work_) {
    discover(components);
  }
}

void TopologyFile::forget(JobId job) {
  std::erase_if(waiting_, [job](const auto& request) { return request.first == job; });
}

void TopologyFile::discover(const std::string& components) {
  components_ = components;
  const BlockingWork discovery{[this, components] { return machine_.hardware().whole_topology(components); }, "hwloc",
                               time_for_discovery};
  work_ = machine_.offload(discovery, [this](Result<Bytes> xml) {
    if (!xml.ok()) xml = Error("cannot discover this host's topology: " + xml.error().cause(), "try `lstopo` there");
    xml_ = std::move(xml);
    answer();
  });
}

void TopologyFile::answer() {
  Result<std::string> path;
  if (auto failure = mca::guard({}, [&] { path = written(xml_.value().value()); })) path = std::move(*failure);
  for (const auto& [job, reply] : std::exchange(waiting_, {})) reply(path);
}

std::string TopologyFile::written(const Bytes& xml) const {
  std::string path = machine_.scratch().files + "/topology.xml";
  struct stat found {};
  // Anyone can make the folder anew once it has been cleaned away, and create() checks who owns it.
  machine_.scratch().create();
  if (::stat(path.c_str(), &found) == 0 && found.st_size == std::ssize(xml)) return path;
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR));
  const ssize_t size = file.get() < 0 ? -1 : ::write(file.get(), xml.data(), xml.size());
  if (size != std::ssize(xml)) throw os_error("cannot write " + path, size < 0 ? errno : ENOSPC);
  return path;
}

}  // namespace muster::daemon
