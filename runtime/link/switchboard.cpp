#include "runtime/link/switchboard.hpp"

#include "framework/mca/guard.hpp"
#include "runtime/link/dial.hpp"
#include "runtime/link/reception.hpp"

namespace muster::link {

namespace {

/// Opens a connection on a launch agent's streams, and then answers on it as if the peer had dialled.
class TunnelAnswerer final : public Interface {
 public:
  TunnelAnswerer(Transport& transport, const Address& address, std::unique_ptr<Reception> reception, Log& log)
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
  own_id_ = own_id;
  if (!reception_) {
    if (const auto warning = open_listeners(); !warning.empty()) registry_.log(Transport::framework).warn(warning);
  }
  reception_->set_id(own_id);
  return contact_;
}

void Switchboard::listen_early() {
  // Where somebody depends on the listeners, listen() meets the same failure and reports it.
  if (mca::guard({}, [this] { open_listeners(); }) || contact_.empty()) {
    listeners_.clear();
    reception_.reset();
  }
}

std::string Switchboard::open_listeners() {
  Log& log = registry_.log(Transport::framework);
  const auto& transports = registry_.all<Transport>();
  auto reception = std::make_unique<Reception>(registry_, key_, own_id_, on_accept_);
  std::vector<std::unique_ptr<Listener>> listeners;
  std::vector<std::string> reasons;
  std::string remedy;
  Contact contact;
  for (const auto& transport : transports) {
    const auto failure = mca::guard({Transport::framework, transport.name}, [&] {
      auto listener =
          transport.component->listen([answering = reception.get(), name = transport.name](auto connection) {
            answering->admit(std::move(connection), name);
          });
      if (!listener) return;
      for (auto& address : listener->addresses()) contact.push_back({transport.name, std::move(address)});
      listeners.push_back(std::move(listener));
    });
    if (!failure) continue;
    if (failure->kind() == Error::Kind::usage) throw Error(*failure);
    reasons.push_back(concat(transport.name, ": ", failure->what()));
    remedy = failure->remedy();
    log.at(verbosity::choice, "not listening on ", reasons.back());
  }
  std::string warning;
  if (contact.empty() && !reasons.empty()) {
    const std::string cause = concat("cannot listen (", join(reasons, "; "), ")");
    if (reasons.size() == transports.size()) throw Error(cause, remedy);
    warning = concat(cause, "; only the launch agent's streams are left");
  }
  reception_ = std::move(reception);
  listeners_ = std::move(listeners);
  contact_ = std::move(contact);
  return warning;
}

Handle Switchboard::answer_on(const Address& address) {
  for (const auto& [name, transport] : registry_.all<Transport>()) {
    if (name != address.transport) continue;
    auto on_accept = [alive = lifetime_.watch(), handler = on_accept_](std::unique_ptr<Link> link, BytesView greeting) {
      if (!alive.expired()) handler(std::move(link), greeting);
    };
    auto reception = std::make_unique<Reception>(registry_, key_, own_id_.value_or(0), std::move(on_accept));
    return std::make_unique<TunnelAnswerer>(*transport, address, std::move(reception),
                                            registry_.log(Transport::framework));
  }
  return nullptr;
}

Handle Switchboard::dial(const Contact& contact, std::uint32_t peer_id, Bytes greeting, Duration deadline,
                         DialHandler on_done) {
  return std::make_unique<Dial>(registry_, contact,
                                Dial::Options{key_, peer_id, std::move(greeting), deadline, std::move(on_done)});
}

}  // namespace muster::link
