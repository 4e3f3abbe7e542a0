#include "queue_pair.hpp"

#include <cstring>
#include <utility>

namespace muster::verbs {

namespace {

ibv_sge scatter_entry(BytesView memory, const ibv_mr& registration) {
  return {reinterpret_cast<std::uintptr_t>(memory.data()), static_cast<std::uint32_t>(memory.size()),
          registration.lkey};
}

std::uint64_t work_id(QueuePair::Completion::Kind kind) { return static_cast<std::uint64_t>(kind); }

}  // namespace

QueuePair::QueuePair(rdma_cm_id& id, Allowance allowance)
    : domain_(id.verbs, std::move(allowance)),
      channel_(made(ibv_create_comp_channel(id.verbs), "cannot create a completion channel")),
      completions_(made(ibv_create_cq(id.verbs, receive_buffers + send_buffers + 1, nullptr, channel_.get(), 0),
                        "cannot create a completion queue")),
      pool_(std::make_unique_for_overwrite<BufferPool>()),
      pool_registration_(made(ibv_reg_mr(domain_.get(), pool_.get(), sizeof(BufferPool), IBV_ACCESS_LOCAL_WRITE),
                              "cannot register memory (see ulimit -l)")) {
  set_nonblocking(descriptor());
  ibv_qp_init_attr attributes{
      .send_cq = completions_.get(),
      .recv_cq = completions_.get(),
      .cap = {.max_send_wr = send_buffers + 1, .max_recv_wr = receive_buffers, .max_send_sge = 1, .max_recv_sge = 1},
      .qp_type = IBV_QPT_RC,
      .sq_sig_all = 1};
  if (rdma_create_qp(&id, domain_.get(), &attributes) != 0) throw os_error("cannot create a queue pair");
  queue_pair_.reset(&id);
  while (receives_posted_ < receive_buffers) post_receive();
}

bool QueuePair::rearm() {
  ibv_cq* queue = nullptr;
  void* context = nullptr;
  if (ibv_get_cq_event(channel_.get(), &queue, &context) == 0) {
    ibv_ack_cq_events(queue, 1);
  } else if (errno != EAGAIN && errno != EINTR) {
    return false;
  }
  errno = ibv_req_notify_cq(completions_.get(), 0);
  return errno == 0;
}

std::optional<QueuePair::Completion> QueuePair::poll() {
  // The last packet's data has been used by now.
  if (receives_posted_ < received_ + receive_buffers) {
    post_receive();
    ++credits_owed_;
  }
  ibv_wc work{};
  const int count = ibv_poll_cq(completions_.get(), 1, &work);
  if (count == 0) return std::nullopt;
  if (count < 0) throw Error("the connection failed: cannot poll for completions");
  if (work.status != IBV_WC_SUCCESS) throw Error(concat("the connection failed: ", ibv_wc_status_str(work.status)));

  const auto kind = static_cast<Completion::Kind>(work.wr_id);
  if (kind == Completion::Kind::received) return take_packet(work.byte_len);
  const Held done =
      std::exchange(kind == Completion::Kind::read ? reading_ : sending_[completed_++ % send_buffers], {});
  in_flight_ -= done.size;
  return Completion{kind};
}

QueuePair::Completion QueuePair::take_packet(std::size_t size) {
  const BytesView bytes(pool_->receive[received_++ % receive_buffers].data(), size);
  Packet packet;
  if (size >= sizeof packet) std::memcpy(&packet, bytes.data(), sizeof packet);
  credits_ += packet.credits;
  if (size < sizeof packet || credits_ > receive_buffers) throw Error("the peer sent a malformed packet");
  return {Completion::Kind::received, packet.reordered(), bytes.substr(sizeof packet)};
}

void QueuePair::send(Packet packet, BytesView first, BytesView second) {
  packet.credits = static_cast<std::uint8_t>(std::exchange(credits_owed_, 0));
  packet = packet.reordered();
  char* buffer = next_send_buffer().data();
  std::memcpy(buffer, &packet, sizeof packet);
  std::size_t size = sizeof packet;
  for (const BytesView part : {first, second}) size += part.copy(buffer + size, part.size());
  --credits_;
  post(IBV_WR_SEND, {buffer, size}, {}, {packet.is_answer() ? 0 : size});
}

void QueuePair::return_credits() {
  if (credits_owed_ >= receive_buffers / 2 && credits_ > 0 && can_write()) send({Packet::Kind::credit});
}

void QueuePair::write(Remote target, Buffer data, Registration registration) {
  const std::size_t size = data.size();
  if (registration) {
    const BytesView memory = data.view();
    return post(IBV_WR_RDMA_WRITE, memory, target, {size, std::move(data), std::move(registration)});
  }
  char* buffer = next_send_buffer().data();
  post(IBV_WR_RDMA_WRITE, {buffer, data.view().copy(buffer, size)}, target, {size});
}

void QueuePair::probe() {
  // A write of no bytes needs no key. Work that is under way is a probe in itself.
  if (posted_ == completed_) post(IBV_WR_RDMA_WRITE, {}, {}, {});
}

unsigned QueuePair::read_target_access() const {
  // iWARP lands a read's data as a remote write.
  const bool iwarp = queue_pair_->verbs->device->transport_type == IBV_TRANSPORT_IWARP;
  return IBV_ACCESS_LOCAL_WRITE | (iwarp ? IBV_ACCESS_REMOTE_WRITE : 0);
}

void QueuePair::read(Remote source, Buffer target, Registration registration) {
  const BytesView memory = target.view();
  post(IBV_WR_RDMA_READ, memory, source, {0, std::move(target), std::move(registration)});
}

void QueuePair::post(ibv_wr_opcode operation, BytesView memory, Remote remote, Held held) {
  const bool is_read = operation == IBV_WR_RDMA_READ;
  ibv_sge entry = scatter_entry(memory, held.registration ? *held.registration : *pool_registration_);
  ibv_send_wr request{.wr_id = work_id(is_read ? Completion::Kind::read : Completion::Kind::sent),
                      .sg_list = &entry,
                      .num_sge = memory.empty() ? 0 : 1,
                      .opcode = operation};
  request.wr.rdma = {remote.address, remote.key};
  ibv_send_wr* refused = nullptr;
  if (const int number = ibv_post_send(queue_pair_->qp, &request, &refused))
    throw os_error("the connection failed", number);
  in_flight_ += held.size;
  (is_read ? reading_ : sending_[posted_++ % send_buffers]) = std::move(held);
}

void QueuePair::post_receive() {
  auto& buffer = pool_->receive[receives_posted_++ % receive_buffers];
  ibv_sge entry = scatter_entry({buffer.data(), buffer.size()}, *pool_registration_);
  ibv_recv_wr request{.wr_id = work_id(Completion::Kind::received), .sg_list = &entry, .num_sge = 1};
  ibv_recv_wr* refused = nullptr;
  if (const int number = ibv_post_recv(queue_pair_->qp, &request, &refused))
    throw os_error("the connection failed", number);
}

}  // namespace muster::verbs
