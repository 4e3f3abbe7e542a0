#include "client.hpp"

namespace muster::pmix {

Client::Client(Loop& loop, Budget& budget, ServerProcess& server, Descriptor socket, ClientGreeting greeting,
               Handlers handlers)
    : loop_(loop),
      budget_(budget),
      server_(server),
      greeting_(std::move(greeting)),
      handlers_(std::move(handlers)),
      rank_(loop, budget, std::move(socket),
            {[this](Tag tag, const Buffer& body) { on_request(tag, body); }, [this] { on_closed(); }},
            {.acknowledge_at_once = true}) {
  // A client waits only a few seconds for the reply to its greeting, and a busy libpmix may take longer.
  rank_.send_unframed(Buffer(nullptr, ClientGreeting::welcome));
}

void Client::on_request(Tag tag, const Buffer& body) {
  try {
    if (!library_) reach_library();
    const PmixRequest request = PmixRequest::parse(body.view(), greeting_.format);
    if (repeats_itself(request.kind)) rank_.acknowledge_with_reply();
    // Fences and gets may wait in the daemon, for any length of time and in any number.
    const bool may_wait = !request.procs.empty() || !request.group.empty();
    const Buffer kept = may_wait ? budget_.keep(Bytes(body.view()), Budget::item_cost) : body;
    if (request.kind == PmixRequest::Kind::get && greeting_.format != WireFormat::varint) to_repeat_[tag] = kept;
    handlers_.on_request(*this, tag, request, kept);
  } catch (const Error& error) {
    handlers_.on_fault(error.at(concat("PMIx request of rank ", rank())));
  }
}

/// Whether the rank is making fences or gets one after the other, each when the last was answered. Such a rank has
/// nothing else to send, so TCP's acknowledgement can wait for the reply.
bool Client::repeats_itself(PmixRequest::Kind kind) {
  const bool was_answered = std::exchange(is_answered_, false);
  const bool is_same = std::exchange(last_kind_, kind) == kind;
  overlaps_requests_ |= !was_answered;
  return is_same && !overlaps_requests_ && (kind == PmixRequest::Kind::fence || kind == PmixRequest::Kind::get);
}

void Client::reach_library() {
  library_.emplace(loop_, budget_, server_.connect(),
                   FrameStream::Handlers{[this](Tag tag, Buffer body) { on_reply(tag, std::move(body)); },
                                         [this] { server_.broke(concat("dropped rank ", rank())); }},
                   FrameStream::Options{.preamble = ClientGreeting::welcome.size()});
  library_->send_unframed(Buffer(std::move(greeting_.for_server)));
  handlers_.on_started();
}

bool Client::is_success(const Buffer& reply) const {
  return reply.view().starts_with(status_reply(PMIX_SUCCESS, greeting_.format));
}

void Client::on_reply(Tag tag, Buffer body) {
  if (to_repeat_.contains(tag) && is_success(body)) return forward(tag, to_repeat_.extract(tag).mapped());
  if (const auto interceptor = interceptors_.extract(tag)) {
    try {
      return interceptor.mapped()(body);
    } catch (const Error& error) {
      return handlers_.on_fault(error.at(concat("libpmix's reply to rank ", rank())));
    }
  }
  handlers_.on_forwarded_reply();
  awaited_.erase(tag);
  reply(tag, std::move(body));
}

void Client::on_closed() {
  for (const auto& [tag, interceptor] : std::exchange(interceptors_, {})) interceptor(std::nullopt);
  const auto tell_owner = std::move(handlers_.on_closed);
  tell_owner(*this);
}

void Client::forward(Tag tag, Buffer body) {
  if (library_) library_->send(tag, {std::move(body)});
  server_.expect_progress();
}

void Client::answer(Tag tag, pmix_status_t status) {
  is_answered_ = true;
  to_repeat_.erase(tag);
  rank_.send_short(tag, status_reply(status, greeting_.format));
}

void Client::reply(Tag tag, Buffer body) {
  is_answered_ = true;
  to_repeat_.erase(tag);
  rank_.send(tag, {std::move(body)});
}

void Client::intercept(Tag tag, Buffer body, Interceptor interceptor) {
  interceptors_[tag] = std::move(interceptor);
  forward(tag, std::move(body));
}

void Client::ask(const std::vector<std::pair<Bytes, Interceptor>>& questions) {
  if (!library_) return;
  Bytes frames;
  for (const auto& [body, interceptor] : questions) {
    interceptors_[--own_tag_] = interceptor;
    frames += FrameHeader{own_tag_, static_cast<std::uint32_t>(body.size())}.to_bytes() + body;
  }
  library_->send_unframed(Buffer(std::move(frames)));
  server_.expect_progress();
}

void Client::forward_awaiting(Rank owner, Tag tag, Buffer body) {
  awaited_[tag] = {owner, body};
  forward(tag, std::move(body));
}

void Client::stop_awaiting(Rank owner) {
  std::erase_if(awaited_, [&](const auto& get) {
    if (get.second.owner != owner) return false;
    interceptors_[get.first] = [kept = get.second.request](const std::optional<Buffer>& /*too_late*/) {};
    answer(get.first, PMIX_ERR_NOT_FOUND);
    return true;
  });
}

}  // namespace muster::pmix
