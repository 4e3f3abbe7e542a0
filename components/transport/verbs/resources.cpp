#include "resources.hpp"

#include <fcntl.h>

namespace muster::verbs {

void set_nonblocking(int descriptor) { ::fcntl(descriptor, F_SETFL, ::fcntl(descriptor, F_GETFL) | O_NONBLOCK); }

Error CmEvent::as_error() const {
  switch (type) {
    case RDMA_CM_EVENT_DISCONNECTED:
      return Error("the peer closed the connection").of_kind(Error::Kind::closed_by_peer);
    case RDMA_CM_EVENT_REJECTED:
      return Error(concat("the connection was refused (reason ", status, ")"));
    case RDMA_CM_EVENT_ADDR_ERROR:
    case RDMA_CM_EVENT_ROUTE_ERROR:
      return os_error("no RDMA route", -status);
    default:
      return Error(concat("the connection failed: ", rdma_event_str(type), ", status ", status));
  }
}

CmChannel::CmChannel() : channel_(made(rdma_create_event_channel(), "cannot open the RDMA connection manager")) {
  set_nonblocking(descriptor());
}

CmId CmChannel::make_id() const {
  rdma_cm_id* id = nullptr;
  if (rdma_create_id(channel_.get(), &id, nullptr, RDMA_PS_TCP) != 0) throw os_error("cannot create an RDMA endpoint");
  return CmId(id);
}

void CmChannel::adopt(const CmId& id) const {
  if (rdma_migrate_id(id.get(), channel_.get()) != 0) throw os_error("cannot take over an RDMA endpoint");
}

std::optional<CmEvent> CmChannel::next() const {
  rdma_cm_event* event = nullptr;
  if (rdma_get_cm_event(channel_.get(), &event) != 0) return std::nullopt;
  const Owned<rdma_cm_event, rdma_ack_cm_event> original(event);
  CmEvent copy{event->event, event->status, event->id};
  if (const rdma_conn_param& given = event->param.conn; given.private_data != nullptr) {
    copy.private_data.assign(static_cast<const char*>(given.private_data), given.private_data_len);
  }
  return copy;
}

Domain::Domain(ibv_context* device, Allowance allowance)
    : domain_(made(ibv_alloc_pd(device), "cannot allocate a protection domain"), ibv_dealloc_pd),
      allowance_(std::move(allowance)) {}

Registration Domain::try_register(BytesView memory, unsigned access) const {
  if (memory.size() > *allowance_) {
    errno = ENOMEM;
    return nullptr;
  }
  ibv_mr* registered = ibv_reg_mr(get(), const_cast<char*>(memory.data()), memory.size(), access);
  if (registered == nullptr) return nullptr;
  *allowance_ -= memory.size();
  return {registered, [keep = *this](ibv_mr* region) {
            *keep.allowance_ += region->length;
            ibv_dereg_mr(region);
          }};
}

}  // namespace muster::verbs
