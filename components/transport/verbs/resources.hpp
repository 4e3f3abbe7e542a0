// Owners for the objects of libibverbs and librdmacm.
#pragma once

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include <memory>
#include <muster/bytes.hpp>
#include <muster/error.hpp>
#include <optional>

namespace muster::verbs {

template <auto Destroy>
struct Destroyer {
  template <class Object>
  void operator()(Object* object) const {
    Destroy(object);
  }
};

template <class Object, auto Destroy>
using Owned = std::unique_ptr<Object, Destroyer<Destroy>>;

using CmId = Owned<rdma_cm_id, rdma_destroy_id>;

/// The libraries return null and set errno.
template <class Object>
Object* made(Object* object, const char* action) {
  if (object == nullptr) throw os_error(action);
  return object;
}

void set_nonblocking(int descriptor);

/// A copy of an event of the connection manager. The original is acknowledged at once, since destroying an id would
/// wait for that.
struct CmEvent {
  rdma_cm_event_type type;
  int status;
  rdma_cm_id* id;
  Bytes private_data;

  Error as_error() const;
};

/// An event channel of the connection manager. It must outlive its ids.
class CmChannel {
 public:
  CmChannel();

  int descriptor() const { return channel_->fd; }
  CmId make_id() const;
  /// Takes over an id of another channel.
  void adopt(const CmId& id) const;
  /// Does not wait.
  std::optional<CmEvent> next() const;

 private:
  Owned<rdma_event_channel, rdma_destroy_event_channel> channel_;
};

/// The bytes that may still be registered.
using Allowance = std::shared_ptr<std::size_t>;
/// Dropping it deregisters the memory.
using Registration = std::shared_ptr<const ibv_mr>;

/// A protection domain. Each connection has its own, so that a key is of use to that one peer only.
class Domain {
 public:
  Domain(ibv_context* device, Allowance allowance);

  ibv_pd* get() const { return domain_.get(); }
  /// Null, with errno set, past the allowance or the locked-memory limit. The registration may outlive this object.
  Registration try_register(BytesView memory, unsigned access) const;

 private:
  std::shared_ptr<ibv_pd> domain_;
  Allowance allowance_;
};

}  // namespace muster::verbs
