#include "framework/mca/attribution.hpp"

#include "framework/mca/call_record.hpp"
#include "framework/os/stream_connection.hpp"

namespace muster::mca {

namespace {

template <class... Values>
std::function<void(Values...)> in_name_of(Culprit culprit, std::function<void(Values...)> callback) {
  if (!callback) return {};
  return [culprit, callback = std::move(callback)](Values... values) {
    // The callback may drop this closure.
    const Culprit own = culprit;
    const Call call(own);
    try {
      callback(values...);
    } catch (...) {
      throw Escape(own);
    }
  };
}

class AttributedLoop final : public Loop {
 public:
  AttributedLoop(Loop& loop, Culprit culprit) : loop_(loop), culprit_(culprit) {}

  void* find_extension(std::string_view name) override { return loop_.find_extension(name); }
  Duration now() const override { return loop_.now(); }
  Handle after(Duration delay, Callback callback) override {
    return loop_.after(delay, in_name_of(culprit_, std::move(callback)));
  }
  Handle when_readable(int descriptor, Callback callback) override {
    return loop_.when_readable(descriptor, in_name_of(culprit_, std::move(callback)));
  }
  Handle when_writable(int descriptor, Callback callback) override {
    return loop_.when_writable(descriptor, in_name_of(culprit_, std::move(callback)));
  }
  void post(Callback callback) override { loop_.post(in_name_of(culprit_, std::move(callback))); }

 private:
  Loop& loop_;
  Culprit culprit_;
};

class AttributedProcesses final : public Processes {
 public:
  AttributedProcesses(Processes& processes, Culprit culprit) : processes_(processes), culprit_(culprit) {}

  void* find_extension(std::string_view name) override { return processes_.find_extension(name); }
  std::unique_ptr<Process> spawn(const Command& command, ExitHandler on_exit) override {
    return processes_.spawn(command, in_name_of(culprit_, std::move(on_exit)));
  }
  std::unique_ptr<Process> adopt(pid_t child, ExitHandler on_exit) override {
    return processes_.adopt(child, in_name_of(culprit_, std::move(on_exit)));
  }

 private:
  Processes& processes_;
  Culprit culprit_;
};

}  // namespace

Attribution::Attribution(Services& services, const Module& module) : services_(services) {
  if (module.is_built_in() || module.file().empty()) return;
  const Culprit culprit{module.framework(), module.name()};
  loop_ = std::make_unique<AttributedLoop>(services.loop, culprit);
  processes_ = std::make_unique<AttributedProcesses>(services.processes, culprit);
  if (services.on_plugin) services.on_plugin();
  CallRecord::add_plugin(culprit);
}

std::unique_ptr<Connection> Attribution::connection_over(Descriptor in, Descriptor out) {
  return muster::connection_over(loop(), std::move(in), std::move(out));
}

}  // namespace muster::mca
