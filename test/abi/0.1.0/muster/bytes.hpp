// Binary data: owned, viewed and shared.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace muster {

using Bytes = std::string;
using BytesView = std::string_view;

/// Immutable bytes that are shared, not copied. The owner lives as long as any copy or slice does.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Bytes bytes) {
    if (!bytes.empty()) {
      auto owned = std::make_shared<const Bytes>(std::move(bytes));
      view_ = *owned;
      owner_ = std::move(owned);
    }
  }
  Buffer(std::shared_ptr<const void> owner, BytesView view) : owner_(std::move(owner)), view_(view) {}

  BytesView view() const { return view_; }
  const char* data() const { return view_.data(); }
  std::size_t size() const { return view_.size(); }
  bool empty() const { return view_.empty(); }
  Buffer slice(std::size_t offset, std::size_t length = BytesView::npos) const {
    return {owner_, view_.substr(offset, length)};
  }

 private:
  std::shared_ptr<const void> owner_;
  BytesView view_;
};

}  // namespace muster
