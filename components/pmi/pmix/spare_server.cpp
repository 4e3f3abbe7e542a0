#include "spare_server.hpp"

#include <sys/socket.h>

#include "frame.hpp"

namespace muster::pmix {
namespace {

/// So that the start does not take a core from the end of the job before.
constexpr std::chrono::milliseconds delay_of_start{10};
constexpr std::chrono::minutes time_as_spare{1};

/// Without a shared store libpmix writes no file, so its folder need not be the job's, nor exist. It is put beside the
/// jobs' folders, where only this user can write.
to_server::LibraryOptions for_any_job(to_server::LibraryOptions options) {
  options.directory = options.directory.substr(0, options.directory.rfind('/')) + "/pmix";
  return options;
}

}  // namespace

std::unique_ptr<ServerChild> SpareServer::server_for(const to_server::LibraryOptions& options) {
  if (!child_ || for_any_job(options) != options_) return std::make_unique<ServerChild>(context_);
  timer_.reset();
  return std::move(child_);
}

void SpareServer::expect_more(const to_server::LibraryOptions& options) {
  if (!std::exchange(has_served_, true) || options.offers_shared_store) return;
  if (timer_ && for_any_job(options) == options_) return;
  drop();
  options_ = for_any_job(options);
  timer_ = context_.loop().after(delay_of_start, [this] { start(); });
}

void SpareServer::start() {
  try {
    child_ = std::make_unique<ServerChild>(context_);
  } catch (const Error&) {
    return drop();  // The next job meets the same failure, and reports it.
  }
  child_->on_exit = [this](const Exit& /*exit*/) { drop(); };
  timer_ = context_.loop().after(time_as_spare, [this] { drop(); });
  const Bytes body = encode(to_server::Message(to_server::Preload{options_}));
  const Bytes frame = FrameHeader{.length = static_cast<std::uint32_t>(body.size())}.to_bytes() + body;
  if (::send(child_->messages.get(), frame.data(), frame.size(), MSG_DONTWAIT | MSG_NOSIGNAL) != std::ssize(frame))
    drop();
}

void SpareServer::drop() {
  child_.reset();
  timer_.reset();
}

}  // namespace muster::pmix
