// What a component is handed: its parameters, its framework's log, and the services.
#pragma once

#include <muster/component.hpp>
#include <muster/framework.hpp>
#include <string>

#include "framework/mca/attribution.hpp"
#include "framework/mca/catalog.hpp"
#include "framework/mca/services.hpp"
#include "framework/mca/settings.hpp"

namespace muster::mca {

/// The values of the parameters whose full names start with one prefix. A bad value throws a usage error that names
/// where it was set.
class ScopedParameters final : public Parameters {
 public:
  ScopedParameters(const Settings& settings, const Environment& environment, std::string_view prefix)
      : settings_(settings), environment_(environment), prefix_(prefix) {}

  std::int64_t integer(const Parameter& parameter) const override;
  Duration duration(const Parameter& parameter) const override;
  bool boolean(const Parameter& parameter) const override;
  std::string string(const Parameter& parameter) const override;
  std::vector<std::string> list(const Parameter& parameter) const override;
  bool is_set(const Parameter& parameter) const override;

 private:
  template <class Parse>
  auto value(const Parameter& parameter, Parse parse) const;

  const Settings& settings_;
  const Environment& environment_;
  std::string_view prefix_;
};

class FrameworkLog final : public Log {
 public:
  FrameworkLog(Services& services, const Settings& settings, std::string framework);

  bool shows(int level) const override { return level <= verbosity_; }
  void write(int level, std::string_view line) override;

 private:
  Services& services_;
  std::string framework_;
  std::int64_t verbosity_;
};

class ComponentContext final : public Context {
 public:
  ComponentContext(Services& services, Catalog& catalog, const Settings& settings, Log& log, Module& module)
      : services_(services),
        catalog_(catalog),
        settings_(settings),
        log_(log),
        module_(module),
        attribution_(services, module),
        parameters_(settings, services.environment, module.prefix()) {}

  const ComponentDescriptor& descriptor() const { return *module_.load(); }

  void* find_extension(std::string_view name) override;
  Loop& loop() override { return attribution_.loop(); }
  Log& log() override { return log_; }
  const Parameters& parameters() const override { return parameters_; }
  Processes& processes() override { return attribution_.processes(); }
  const std::string& host_name() const override { return services_.host_name; }
  const Environment& environment() const override { return services_.environment; }
  std::unique_ptr<Connection> connection_over(Descriptor in, Descriptor out) override;
  std::string support_file(const std::string& name) const override;
  void* load_support(const std::string& name) override;

 private:
  Services& services_;
  Catalog& catalog_;
  const Settings& settings_;
  Log& log_;
  Module& module_;
  Attribution attribution_;
  ScopedParameters parameters_;
  /// Null until the component asks for it.
  std::unique_ptr<Frameworks> frameworks_;
};

}  // namespace muster::mca
