#include "runtime/link/switchboard.hpp"

#include "runtime/link/dial.hpp"
#include "runtime/link/reception.hpp"

namespace muster::link {

namespace {

/// Opens a connection, and then waits on it as if the peer had called.
class OpenLine final : public Interface {
 public:
  OpenLine(Transport& transport, const Address& address, std::unique_ptr<Reception> reception, Log& log)
      : reception_(std::move(reception)),
        connecting_(transport.connect(address.address, [this, name = address.transport, &log](auto result) {
          if (result.ok()) return reception_->await(std::move(result.value()), name);
          log.at(verbosity::detail, "cannot answer on ", name, ": ", result.error().what());
        })) {}

 private:
  std::unique_ptr<Reception> reception_;
  Handle connecting_;
};

}  // namespace

Switchboard::Switchboard(mca::Registry& registry, Bytes key, AcceptHandler on_accept)
    : registry_(registry), key_(std::move(key)), on_accept_(std::move(on_accept)) {
  if (key_.size() != key_size) throw Error(concat("the key has ", key_.size(), " bytes, not ", key_size));
}

Switchboard::~Switchboard() = default;

const Contact& Switchboard::listen(std::uint32_t own_id) {
  if (!reception_) {
    own_id_ = own_id;
    open_listeners();
  }
  return contact_;
}

void Switchboard::open_listeners() {
  Log& log = registry_.log(Transport::framework);
  const auto& transports = registry_.all<Transport>();
  auto reception = std::make_unique<Reception>(registry_, key_, own_id_, on_accept_);
  std::vector<std::unique_ptr<Listener>> listeners;
  std::vector<std::string> reasons;
  std::string remedy;
  Contact contact;
  for (const auto& transport : transports) {
    try {
      auto listener = transport.component->listen([desk = reception.get(), name = transport.name](auto connection) {
        desk->admit(std::move(connection), name);
      });
      if (!listener) continue;
      for (auto& address : listener->addresses()) contact.push_back({transport.name, std::move(address)});
      listeners.push_back(std::move(listener));
    } catch (const Error& why) {
      if (why.status() == status::usage) throw;
      reasons.push_back(concat(transport.name, ": ", why.what()));
      remedy = why.remedy();
      log.at(verbosity::choice, "not listening on ", reasons.back());
    }
  }
  if (contact.empty() && !reasons.empty()) {
    const std::string cause = concat("cannot listen (", join(reasons, "; "), ")");
    if (reasons.size() == transports.size()) throw Error(cause, remedy);
    log.warn(cause, "; only the launch agent's streams are left");
  }
  reception_ = std::move(reception);
  listeners_ = std::move(listeners);
  contact_ = std::move(contact);
}

Handle Switchboard::answer_on(const Address& address) {
  for (const auto& [name, transport] : registry_.all<Transport>()) {
    if (name != address.transport) continue;
    auto on_accept = [alive = lifetime_.watch(), handler = on_accept_](std::unique_ptr<Link> link, BytesView greeting) {
      if (!alive.expired()) handler(std::move(link), greeting);
    };
    auto reception = std::make_unique<Reception>(registry_, key_, own_id_, std::move(on_accept));
    return std::make_unique<OpenLine>(*transport, address, std::move(reception), registry_.log(Transport::framework));
  }
  return nullptr;
}

Handle Switchboard::dial(const Contact& contact, std::uint32_t peer_id, Bytes greeting, Duration deadline,
                         DialHandler on_done) {
  return std::make_unique<Dial>(registry_, contact,
                                Dial::Request{key_, peer_id, std::move(greeting), deadline, std::move(on_done)});
}

}  // namespace muster::link
