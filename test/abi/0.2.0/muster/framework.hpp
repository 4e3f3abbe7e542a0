// A framework of your own: an interface whose components Muster finds, ranks, gives parameters and lists as it does the
// built-in ones. Put this into the header that the framework's components include:
//
//   class Greeting : public muster::Component {
//    public:
//     static constexpr const char* framework = "greeting";  // with no underscore
//     static constexpr std::uint32_t framework_version = 1;  // components built for another version are left out
//     virtual std::string greet() = 0;
//   };
//   MUSTER_FRAMEWORK(greeting, "words a greeting");
//
// Each of its components is declared with MUSTER_COMPONENT, in muster_mca_greeting_NAME.so. The parameters greeting,
// greeting_base_verbose and greeting_NAME_priority exist without being declared.
#pragma once

#include <muster/component.hpp>
#include <vector>

namespace muster {

/// A plugin gets this from `context.extension<Frameworks>()`, and an application from World::frameworks(). Each
/// component is opened at most once, and lasts as long as that context or world. Asking for one of Muster's own
/// frameworks throws.
class Frameworks : public Interface {
 public:
  static constexpr const char* extension_name = "muster.frameworks.1";

  /// The included component of the highest priority that is available. If there is none, it throws with each
  /// component's reason.
  template <class Framework>
  Framework& select() {
    return static_cast<Framework&>(select_component(Framework::framework, Framework::framework_version));
  }

  /// All components that are included and available, in falling priority. There may be none.
  template <class Framework>
  std::vector<Framework*> all() {
    std::vector<Framework*> typed;
    for (Component* component : all_components(Framework::framework, Framework::framework_version))
      typed.push_back(static_cast<Framework*>(component));
    return typed;
  }

 private:
  virtual Component& select_component(const std::string& framework, std::uint32_t version) = 0;
  virtual std::vector<Component*> all_components(const std::string& framework, std::uint32_t version) = 0;
};

}  // namespace muster

/// Puts a symbol into each component that includes the framework's header, so that Muster can tell the framework's
/// components from misnamed files.
#define MUSTER_FRAMEWORK(NAME, SUMMARY) \
  extern "C" __attribute__((used, visibility("default"))) inline const char muster_mca_##NAME##_framework[] = SUMMARY
