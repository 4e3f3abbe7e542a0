// The GPUs of a live host, where the drivers' files have a say. The system tests have those of described machines.
#include "framework/hardware/device_discovery.hpp"
#include "test/support/check.hpp"
#include "test/support/temporary_folder.hpp"

namespace muster::test::device_tests {
namespace {

using NameKind = PciFunction::Name::Kind;

class LiveHost {
 public:
  void write(const std::string& path, const std::string& text = {}) const { root_.write(path.substr(1), text); }

  void add_nvidia(std::uint32_t bus, int minor) {
    const std::string address = pci_address(0, bus, 0, 0);
    functions.push_back(
        {.address = address, .vendor = 0x10de, .kind = 0x0302, .cpus = IdSet::of(bus), .path = {1, bus}});
    write(concat("/proc/driver/nvidia/gpus/", address, "/information"),
          concat("Model: \t\t NVIDIA H100\nGPU UUID: \t GPU-", bus, "abc\nDevice Minor: \t ", minor, '\n'));
  }

  void add_amd(int node, std::uint32_t location) const {
    write(concat("/sys/class/kfd/kfd/topology/nodes/", node, "/properties"),
          concat("cpu_cores_count 0\nsimd_count 440\nlocation_id ", location, "\ndomain 0\ndrm_render_minor ",
                 128 + node, "\nunique_id ", 250 + node, '\n'));
    write(concat("/dev/dri/renderD", 128 + node));
  }

  Devices devices(const std::vector<std::string>& environment = {}) const {
    return find_devices({functions, {0, 1, 2, 3}, root_.path(), {environment}});
  }

  /// NAME@BUS for each.
  std::string gpus(const std::vector<std::string>& environment = {}) const {
    std::vector<std::string> words;
    for (const Device& gpu : devices(environment).gpus)
      words.push_back(concat(gpu.name, '@', gpu.address.empty() ? "?" : gpu.address.substr(5, 2)));
    return join(words, " ");
  }

  std::vector<PciFunction> functions;

 private:
  TemporaryFolder root_;
};

TEST(devices_that_a_container_hides_do_not_count_in_nvidias_numbers) {
  LiveHost host;
  for (const std::uint32_t bus : {3, 1, 2}) host.add_nvidia(bus, 3 - static_cast<int>(bus));
  CHECK_EQUAL(host.gpus(), "0@01 1@02 2@03");
  for (const char* file : {"/dev/nvidiactl", "/dev/nvidia0", "/dev/nvidia1"}) host.write(file);
  CHECK_EQUAL(host.gpus(), "0@02 1@03");
  CHECK_EQUAL(host.gpus({"CUDA_VISIBLE_DEVICES=1"}), "1@03");
  CHECK_EQUAL(host.gpus({"CUDA_VISIBLE_DEVICES=GPU-3a,GPU-2abc"}), "GPU-2abc@02 GPU-3a@03");
  CHECK_EQUAL(host.devices().gpus.at(1).pus.to_string(), "3");
}

TEST(devices_of_a_driver_count_though_hwloc_sees_none) {
  LiveHost host;
  host.add_nvidia(7, 0);
  host.functions.clear();
  CHECK_EQUAL(host.gpus(), "0@07");
}

TEST(devices_of_amd_have_the_numbers_of_its_driver_and_may_be_partitions) {
  const LiveHost host;
  host.write("/sys/class/kfd/kfd/topology/nodes/0/properties", "cpu_cores_count 64\nsimd_count 0\n");
  host.add_amd(2, 0x0900);
  host.add_amd(9, 0x0500);
  host.add_amd(10, 0x0501);
  CHECK_EQUAL(host.gpus(), "1@05 2@05 0@09");
  CHECK_EQUAL(host.gpus({"ROCR_VISIBLE_DEVICES=GPU-00000000000000fc"}), "GPU-00000000000000fc@09");
  CHECK_EQUAL(host.gpus({"ROCR_VISIBLE_DEVICES=2,0", "HIP_VISIBLE_DEVICES=1"}), "0@09");
  CHECK_EQUAL(host.gpus({"ROCR_VISIBLE_DEVICES=2,0", "CUDA_VISIBLE_DEVICES=2,0"}), "2@05 0@09");
}

TEST(devices_pair_no_gpu_with_a_card_that_is_down) {
  LiveHost host;
  host.add_nvidia(1, 0);
  host.functions.push_back({.address = "0000:08:00.0", .path = {1, 1}, .names = {{NameKind::verbs, "near", "", true}}});
  host.functions.push_back({.address = "0000:09:00.0", .path = {1, 9}, .names = {{NameKind::verbs, "far"}}});
  const Devices devices = host.devices();
  CHECK_EQUAL(devices.nics.at(devices.gpus.at(0).nic.value()).name, "far");
}

}  // namespace
}  // namespace muster::test::device_tests
