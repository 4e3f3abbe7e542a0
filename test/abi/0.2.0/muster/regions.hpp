// An extension of a connection: memory that the peer writes into. `connection.extension<Regions>()`.
#pragma once

#include <cstdint>
#include <muster/bytes.hpp>
#include <muster/error.hpp>
#include <muster/interface.hpp>
#include <span>

namespace muster {

/// Memory that is open to one peer. Dropping the region revokes the peer's access at once. A region may outlive its
/// connection.
class Region : public Interface {
 public:
  /// Send this to the peer, for its write() and notify().
  virtual Bytes key() const = 0;
};

/// The writes and notices to one region keep their order, and count towards the connection's backlog.
class Regions : public Interface {
 public:
  static constexpr const char* extension_name = "muster.regions.1";

  using NoticeHandler = std::function<void(std::uint64_t value)>;

  /// The memory must outlive the region. Throws if it cannot be registered.
  virtual std::unique_ptr<Region> expose(std::span<char> memory, NoticeHandler on_notice) = 0;
  /// The data is held, not copied, until it has been sent. Throws if the key is malformed or the data does not fit. A
  /// write that finds its region revoked changes nothing, but may close the connection, as RDMA hardware does.
  virtual void write(BytesView key, std::size_t offset, Buffer data) = 0;
  /// Calls the region's handler at the peer once all earlier writes have landed. A revoked region's handler is not
  /// called.
  virtual void notify(BytesView key, std::uint64_t value) = 0;

 protected:
  static void check_fit(std::uint64_t region_size, std::uint64_t offset, std::size_t size) {
    if (offset > region_size || size > region_size - offset) {
      throw Error(concat(size, " bytes at offset ", offset, " do not fit a region of ", region_size));
    }
  }
};

}  // namespace muster
