// The front of the verbs transport. On a host without RDMA it declines after one look at sysfs, and loads no library.
#include <sys/resource.h>

#include <limits>

#include "framework/toolbox/network.hpp"
#include "framework/toolbox/system_files.hpp"
#include "support.hpp"

namespace muster::verbs {

namespace {

constexpr Parameter device_name{.name = "device",
                                .type = Parameter::Type::string,
                                .default_value = "",
                                .help = "The RDMA device to use, such as mlx5_0; empty for any",
                                .level = 2};

constexpr Parameter device_port{.name = "port",
                                .type = Parameter::Type::integer,
                                .default_value = "0",
                                .help = "The device's port; 0 for any that is active",
                                .level = 2,
                                .maximum = 255};

constexpr Parameter interface_list{.name = "if_include",
                                   .type = Parameter::Type::list,
                                   .default_value = "",
                                   .help = "Interfaces (ib0) or subnets (10.1.0.0/16) to use; empty for all with RDMA",
                                   .level = 2,
                                   .check = check_interface_patterns};

constexpr Parameter rdma_threshold{.name = "rdma_threshold",
                                   .type = Parameter::Type::size,
                                   .default_value = "32KiB",
                                   .help = "Size from which data moves by RDMA instead of being copied",
                                   .level = 5,
                                   .minimum = 1,
                                   .maximum = 1 << 30};

constexpr Parameter registered_limit{.name = "registered_limit",
                                     .type = Parameter::Type::size,
                                     .default_value = "1GiB",
                                     .help =
                                         "Most memory registered for large messages and regions; never more "
                                         "than a quarter of the locked-memory limit",
                                     .level = 5};

constexpr Parameter connect_timeout{.name = "connect_timeout",
                                    .type = Parameter::Type::duration,
                                    .default_value = "10",
                                    .help = "Time after which an address that does not answer is given up",
                                    .level = 5,
                                    .minimum = 1000};

constexpr std::array verbs_parameters{device_name,    device_port,      interface_list,
                                      rdma_threshold, registered_limit, connect_timeout};

/// Room for a few links. Those that do not fit go to the next transport.
constexpr std::size_t least_locked_memory = std::size_t{1} << 20;

bool port_is_active(const std::string& folder) {
  return contents_of(folder + "/state").value_or("").starts_with('4');  // "4: ACTIVE"
}

Refusal lack_of_port(const Options& options) {
  const std::string devices_folder = "/sys/class/infiniband/";
  const auto devices = entries_of(devices_folder);
  if (devices.empty()) return "this host has no RDMA device";
  for (const auto& device : devices) {
    if (!options.device.empty() && device != options.device) continue;
    const std::string ports_folder = concat(devices_folder, device, "/ports/");
    for (const auto& port : entries_of(ports_folder)) {
      if ((options.port == 0 || port == concat(options.port)) && port_is_active(ports_folder + port)) return {};
    }
  }
  return concat("no active RDMA port", options.port == 0 ? "" : concat(' ', options.port),
                options.device.empty() ? "" : concat(" on ", options.device), " (this host has ", join(devices, ", "),
                ")");
}

std::size_t lockable_memory() {
  rlimit limit{};
  if (::geteuid() == 0 || ::getrlimit(RLIMIT_MEMLOCK, &limit) != 0) return std::numeric_limits<std::size_t>::max();
  return limit.rlim_cur;
}

class Verbs final : public Transport {
 public:
  explicit Verbs(Context& context) : context_(context) {}

  Refusal unavailable() override {
    if (fabric_) return fabric_->unavailable();
    const Parameters& values = context_.parameters();
    Options options{values.string(device_name), static_cast<int>(values.integer(device_port))};
    if (auto refusal = lack_of_port(options)) return refusal;
    const std::size_t lockable = lockable_memory();
    if (lockable < least_locked_memory) {
      return concat("the locked-memory limit is ", lockable / 1024, " KiB, and it needs ", least_locked_memory / 1024,
                    " (ulimit -l)");
    }
    options.interfaces = values.list(interface_list);
    options.rdma_threshold = values.integer(rdma_threshold);
    options.registered_limit = std::min<std::size_t>(values.integer(registered_limit), lockable / 4);
    options.connect_timeout = values.duration(connect_timeout);
    return open_fabric(options);
  }

  // The selector hands out only a component that has said that it is available.
  std::unique_ptr<Listener> listen(AcceptHandler on_accept) override { return fabric_->listen(std::move(on_accept)); }
  Handle connect(const std::string& address, ConnectHandler on_done) override {
    return fabric_->connect(address, std::move(on_done));
  }
  void* find_extension(std::string_view name) override { return fabric_ ? fabric_->find_extension(name) : nullptr; }

 private:
  Refusal open_fabric(const Options& options) {
    const Support* support = nullptr;
    try {
      support = static_cast<const Support*>(context_.load_support("verbs"));
    } catch (const Error& why) {
      return concat("libibverbs or librdmacm is missing, or Muster was built without them: ", why.what());
    }
    try {
      fabric_ = support->open(context_, options);
    } catch (const Error& why) {
      if (why.kind() == Error::Kind::usage) throw;
      return why.what();
    }
    return fabric_->unavailable();
  }

  Context& context_;
  std::unique_ptr<Transport> fabric_;
};

}  // namespace

}  // namespace muster::verbs

MUSTER_COMPONENT(transport, verbs, muster::verbs::Verbs, .priority = 60,
                 .summary = "connects hosts by RDMA: InfiniBand, RoCE or iWARP",
                 .parameters = muster::verbs::verbs_parameters);
