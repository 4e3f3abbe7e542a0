#include "server_process.hpp"

#include <sys/resource.h>
#include <sys/socket.h>

#include "framework/toolbox/socket_pair.hpp"

namespace muster::pmix {
namespace {

/// Patience is counted in ticks, so that a daemon that was itself stopped for a while blames nobody.
constexpr int ticks_of_patience = 4;
constexpr std::chrono::seconds time_to_be_reaped{2};
constexpr std::size_t longest_last_words = 300;

/// Out of threads or memory, libpmix and the loader fail in many ways, and few say why. So this names the daemon's own
/// limits, which the server has inherited.
std::string remedy_for(std::string_view last_words) {
  const auto limit = [](int resource) {
    rlimit values{};
    ::getrlimit(resource, &values);
    return values.rlim_cur;
  };
  std::vector<std::string> suspects;
  if (last_words.ends_with(std::generic_category().message(EAGAIN))) {
    const rlim_t tasks = limit(RLIMIT_NPROC);
    suspects.push_back(tasks == RLIM_INFINITY ? "the cgroup's pids.max" : concat("`ulimit -u` (", tasks, ')'));
  }
  for (const auto& [resource, option] : {std::pair(RLIMIT_AS, 'v'), std::pair(RLIMIT_DATA, 'd')}) {
    if (const rlim_t bytes = limit(resource); bytes != RLIM_INFINITY)
      suspects.push_back(concat("`ulimit -", option, "` (", bytes / 1024, ')'));
  }
  return concat(suspects.empty() ? "run the job again" : "raise " + join(suspects, " or "),
                "; --mca pmi_base_verbose 10 shows libpmix's own messages");
}

/// Returns false if the socket is full for now.
bool pass_descriptor(int socket, int descriptor) {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> room{};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = room.data(), .msg_controllen = room.size()};
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  *rights = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  return ::sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0 || errno != EAGAIN;
}

}  // namespace

ServerProcess::ServerProcess(Context& context, std::unique_ptr<ServerChild> child, Budget& budget, Duration patience,
                             Handlers handlers)
    : context_(context),
      child_(std::move(child)),
      budget_(budget),
      patience_(patience),
      handlers_(std::move(handlers)) {
  child_->on_exit = [this](const Exit& exit) {
    fail(exit.signal != 0 ? concat("was killed by signal ", exit.signal) : concat("exited with status ", exit.code));
  };
  context_.log().at(verbosity::detail, "the PMIx server is pid ", child_->process->pid());
  errors_watch_ = context_.loop().when_readable(child_->errors.get(), [this] { keep_last_words(); });
  messages_.emplace(context_.loop(), budget_, std::move(child_->messages),
                    FrameStream::Handlers{[this](Tag tag, const Buffer& body) { receive(tag, body); },
                                          [this] { broke("lost its connection to the daemon"); }},
                    FrameStream::Options{});
}

void ServerProcess::start(to_server::Start order, const std::function<void(LibpmixRelease)>& reply) {
  call(std::move(order), [this, reply](const Result<Buffer>& outcome) {
    if (!outcome.ok()) return fail(concat("could not start: ", outcome.error().what()));
    reply(release_ = decode<LibpmixRelease>(outcome.value().view()));
  });
}

void ServerProcess::register_job(to_server::Register order,
                                 const std::function<void(std::vector<Environment>)>& reply) {
  call(std::move(order), [this, reply](const Result<Buffer>& outcome) {
    if (!outcome.ok()) return fail(concat("could not take the job: ", outcome.error().what()));
    reply(decode<std::vector<Environment>>(outcome.value().view()));
  });
}

void ServerProcess::begin_serving() {
  is_serving_ = true;
  hand_over_clients();
}

void ServerProcess::call(const to_server::Message& message, PmiServices::Reply<Buffer> reply) {
  replies_[++next_tag_] = std::move(reply);
  messages_->send(next_tag_, {Buffer(encode(message))});
  expect_progress();
}

void ServerProcess::tell(const to_server::Message& message) {
  if (is_over_) return;
  messages_->send(0, {Buffer(encode(message))});
  expect_progress();
}

void ServerProcess::answer(Tag tag, Result<std::vector<Buffer>> payload) {
  open_calls_.erase(tag);
  const to_server::Message head = Answer{payload.ok() ? Result<>() : payload.error()};
  std::vector<Buffer> parts = payload.ok() ? std::move(payload.value()) : std::vector<Buffer>();
  parts.insert(parts.begin(), Buffer(encode(head)));
  messages_->send(tag, std::move(parts));
  expect_progress();
}

void ServerProcess::receive(Tag tag, const Buffer& body) {
  try {
    Reader reader(body.view());
    auto message = reader.read<to_daemon::Message>();
    Buffer payload = body.slice(body.size() - reader.rest().size());
    const auto* reply = std::get_if<Answer>(&message);
    if (reply == nullptr) {
      if (tag != 0) open_calls_.try_emplace(tag, budget_, body.size() - payload.size() + Budget::item_cost);
      return handlers_.on_call(tag, std::move(message), std::move(payload));
    }
    if (auto caller = replies_.extract(tag))
      caller.mapped()(reply->outcome.ok() ? Result<Buffer>(std::move(payload)) : reply->outcome.error());
  } catch (const Error& error) {
    if (tag != 0) answer(tag, error);
  }
}

Descriptor ServerProcess::connect() {
  auto [ours, theirs] = socket_pair_for("PMIx", more_descriptors);
  hand_over(std::move(theirs));
  return std::move(ours);
}

void ServerProcess::hand_over(Descriptor client) {
  clients_to_hand_over_.push_back(std::move(client));
  hand_over_clients();
}

void ServerProcess::hand_over_clients() {
  if (!is_serving_) return;
  while (!clients_to_hand_over_.empty() && pass_descriptor(child_->handover.get(), clients_to_hand_over_.front().get()))
    clients_to_hand_over_.pop_front();
  if (clients_to_hand_over_.empty()) return handover_watch_.reset();
  if (!handover_watch_)
    handover_watch_ = context_.loop().when_writable(child_->handover.get(), [this] { hand_over_clients(); });
}

void ServerProcess::keep_last_words() {
  std::array<char, 4096> block{};
  const auto count = ::recv(child_->errors.get(), block.data(), block.size(), MSG_DONTWAIT);
  if (count == 0) errors_watch_.reset();
  std::string_view text(block.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  text = text.substr(0, text.find_last_not_of("-\n") + 1);
  if (text.empty()) return;
  context_.log().at(verbosity::choice, "the PMIx server says: ", text);
  last_words_ = text.substr(text.rfind('\n') + 1, longest_last_words);
}

void ServerProcess::expect_progress() {
  was_given_work_ = true;
  if (!tick_ && !is_over_) tick_ = context_.loop().after(patience_ / ticks_of_patience, [this] { check_progress(); });
}

void ServerProcess::check_progress() {
  tick_.reset();
  if (silent_ticks_ == ticks_of_patience) return fail("does not respond (see pmi_pmix_timeout)");
  if (silent_ticks_ > 0) {
    ++silent_ticks_;
    tick_ = context_.loop().after(patience_ / ticks_of_patience, [this] { check_progress(); });
  } else if (was_given_work_) {
    call(to_server::Ping{}, [this](const Result<Buffer>& /*pong*/) { silent_ticks_ = 0; });
    silent_ticks_ = 1;
    was_given_work_ = false;
  }
}

void ServerProcess::broke(const std::string& how) {
  if (!failure_timer_) failure_timer_ = context_.loop().after(time_to_be_reaped, [this, how] { fail(how); });
}

void ServerProcess::end() {
  is_over_ = true;
  tick_.reset();
  child_->process.reset();
}

void ServerProcess::fail(const std::string& how) {
  if (is_over_) return;
  keep_last_words();
  end();
  handlers_.on_failure(Error(concat("the job's PMIx server ", how, last_words_.empty() ? "" : ": ", last_words_),
                             remedy_for(last_words_)));
}

}  // namespace muster::pmix
