// What all of Muster's interfaces have in common.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

// Standard strings, vectors and functions pass between Muster and its plugins and applications.
#if !defined(__GLIBCXX__) || !_GLIBCXX_USE_CXX11_ABI || defined(_GLIBCXX_DEBUG)
#error "Muster needs the usual layout of libstdc++: no libc++, no _GLIBCXX_USE_CXX11_ABI=0 and no _GLIBCXX_DEBUG"
#endif

namespace muster {

/// The base of every interface. A released vtable never changes: an addition is an extension, a further
/// interface with a `static constexpr const char* extension_name`, which the caller asks for.
class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;

  /// The extension of that name, or null. It lives as long as this object does.
  virtual void* find_extension(std::string_view /*name*/) { return nullptr; }

  template <class Extension>
  Extension* extension() {
    return static_cast<Extension*>(find_extension(Extension::extension_name));
  }
  template <class Extension>
  const Extension* extension() const {
    return const_cast<Interface*>(this)->extension<Extension>();
  }
};

/// Keeps something going: a timer, a watch, a connect. Dropping the handle cancels the activity, and no callback
/// follows. It may be dropped from inside its own callback.
using Handle = std::unique_ptr<Interface>;

using Callback = std::function<void()>;

}  // namespace muster
