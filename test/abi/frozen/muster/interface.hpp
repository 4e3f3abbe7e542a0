// What all of Muster's interfaces have in common.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

namespace muster {

/// The base of every interface. A released vtable never changes: an addition is an extension, a further
/// interface with a `static constexpr const char* extension_name`, which the caller asks for.
class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;

  /// The extension of that name, or null.
  virtual void* find_extension(std::string_view /*name*/) { return nullptr; }

  template <class Extension>
  Extension* extension() {
    return static_cast<Extension*>(find_extension(Extension::extension_name));
  }
};

/// Keeps something going: a timer, a watch, a connect. Dropping it cancels that, and no callback follows.
/// It may be dropped from inside its own callback.
using Handle = std::unique_ptr<Interface>;

using Callback = std::function<void()>;

}  // namespace muster
