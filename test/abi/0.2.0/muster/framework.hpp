// A framework of your own: an interface whose components Muster finds, ranks, gives parameters and lists as it does its
// own. Put this into the header that its components include:
//
//   class Greeting : public muster::Component {
//    public:
//     static constexpr const char* framework = "greeting";  // with no underscore
//     static constexpr std::uint32_t framework_version = 1;  // a component that was built for another is left out
//     virtual std::string greet() = 0;
//   };
//   MUSTER_FRAMEWORK(greeting, "words a greeting");
//
// A component of it is declared with MUSTER_COMPONENT, in muster_mca_greeting_NAME.so. The parameters greeting,
// greeting_base_verbose and greeting_NAME_priority exist without being declared.
#pragma once

#include <muster/component.hpp>
#include <vector>

namespace muster {

/// A plugin gets it from `context.extension<Frameworks>()`, and an application from World::frameworks(). It opens each
/// component at most once, and keeps it as long as that context or world lasts. Muster's own frameworks are refused.
class Frameworks : public Interface {
 public:
  static constexpr const char* extension_name = "frameworks";

  /// The included component of the highest priority that is available. Throws with all the reasons if there is none.
  template <class Framework>
  Framework& select() {
    return static_cast<Framework&>(select_component(Framework::framework, Framework::framework_version));
  }

  /// All that are included and available, in falling priority. There may be none.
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

/// Marks each file that includes it, so that Muster can tell a framework's components from misnamed files.
#define MUSTER_FRAMEWORK(NAME, SUMMARY) \
  extern "C" __attribute__((used, visibility("default"))) inline const char muster_mca_##NAME##_framework[] = SUMMARY
