// A component: one descriptor, and one class that implements its framework's interface.
//
//   class Ring : public muster::Grpcomm { ... };
//   MUSTER_COMPONENT(grpcomm, ring, Ring, .priority = 30, .summary = "passes blocks around a ring");
//
// The SDK is headers alone, so a plugin links against nothing of Muster's.
#pragma once

#include <cstdint>
#include <muster/connection.hpp>
#include <muster/descriptor.hpp>
#include <muster/log.hpp>
#include <muster/parameter.hpp>
#include <muster/process.hpp>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

namespace muster {

inline constexpr std::uint32_t abi_version = 1;

/// What a component gets from Muster. The context outlives the component. Use it, and all that it gives, only on the
/// loop's thread. Its extension Frameworks, of <muster/framework.hpp>, gives the components of a framework of your own.
class Context : public Interface {
 public:
  virtual Loop& loop() = 0;
  virtual Log& log() = 0;
  /// The component's own parameters.
  virtual const Parameters& parameters() const = 0;
  /// Inside an application, where libmuster runs transport and grpcomm components, spawning a process fails.
  virtual Processes& processes() = 0;
  /// The name of the host that this process runs on.
  virtual const std::string& host_name() const = 0;
  /// The environment that this Muster process started with.
  virtual const Environment& environment() const = 0;
  /// Frames messages on a byte stream: a socket (leave `out` empty) or two pipes.
  virtual std::unique_ptr<Connection> connection_over(Descriptor in, Descriptor out) = 0;
  /// The path of a file in the component's own folder, such as a helper program.
  virtual std::string support_file(const std::string& name) const = 0;
  /// Loads muster_support_NAME.so from the component's folder and returns its symbol muster_support_NAME. This keeps a
  /// heavy library out of the launches that do not need it. Throws with the real cause.
  virtual void* load_support(const std::string& name) = 0;
};

/// The reason for declining, or nothing for accepting.
using Refusal = std::optional<std::string>;

/// The base of every framework's interface. A constructor may take a `Context&`. A process may hold several objects of
/// one component, since a job with parameters of its own gets new objects: keep no state in globals.
class Component : public Interface {
 public:
  /// Why the component cannot serve on this host at all, if so. The selector then asks the next one.
  virtual Refusal unavailable() { return std::nullopt; }
};

struct ComponentInfo {
  /// The default of FRAMEWORK_NAME_priority. Components with a higher priority are asked first.
  int priority = 0;
  const char* summary = "";
  /// The parameters and all texts here must be constants, since Muster keeps the pointers.
  std::span<const Parameter> parameters = {};
  /// The component's own version, for `muster info`.
  const char* version = "1.0.0";
};

/// Exported as muster_mca_FRAMEWORK_NAME_component from muster_mca_FRAMEWORK_NAME.so. The abi_version also stands for
/// the layout of every other type that the SDK passes by value.
struct ComponentDescriptor {
  std::uint32_t abi_version;  ///< first in every ABI, so that any mismatch can be named
  std::uint32_t framework_version;
  const char* framework;
  const char* name;
  Component* (*open)(Context& context);
  ComponentInfo info;
};

template <class Class>
constexpr ComponentDescriptor describe_component(const char* name, ComponentInfo info) {
  auto open = [](Context& context) -> Component* {
    if constexpr (std::is_constructible_v<Class, Context&>) {
      return new Class(context);
    } else {
      return new Class();
    }
  };
  return {abi_version, Class::framework_version, Class::framework, name, open, info};
}

}  // namespace muster

/// The arguments after the class are ComponentInfo's members.
#define MUSTER_COMPONENT(FRAMEWORK, NAME, CLASS, ...)                             \
  extern "C" __attribute__((visibility("default")))                               \
  const muster::ComponentDescriptor muster_mca_##FRAMEWORK##_##NAME##_component = \
      muster::describe_component<CLASS>(#NAME, {__VA_ARGS__})
