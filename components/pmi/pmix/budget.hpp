// Bounds all that one job's PMIx traffic makes the daemon hold: frames on their way, and requests that wait.
#pragma once

#include <muster/bytes.hpp>
#include <muster/error.hpp>
#include <muster/interface.hpp>

namespace muster::pmix {

/// Taking always succeeds. Once too much is taken the job is failed, and its streams are read no more.
class Budget {
 public:
  /// Twice the largest frame.
  static constexpr std::size_t limit = std::size_t{2} << 30;
  /// What a request or a reply counts for beside its bytes, with all that the daemon keeps about it.
  static constexpr std::size_t item_cost = 4096;

  /// Bytes that are counted until the share is dropped. A share may outlive its budget.
  class Share {
   public:
    Share(const Budget& budget, std::size_t bytes) : taken_(budget.taken_) { resize(bytes); }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { resize(0); }

    void resize(std::size_t bytes) { *taken_ += bytes - std::exchange(bytes_, bytes); }

   private:
    std::shared_ptr<std::size_t> taken_;
    std::size_t bytes_ = 0;
  };

  explicit Budget(std::function<void(const Error&)> on_exhausted) : on_exhausted_(std::move(on_exhausted)) {}

  /// A buffer that counts for as long as any copy or slice of it is kept.
  Buffer keep(Bytes bytes, std::size_t extra = 0) const {
    const auto kept = std::make_shared<Kept>(*this, std::move(bytes), extra);
    return {kept, kept->bytes};
  }

  /// Whether more may be read.
  bool has_room() {
    if (*taken_ > limit) {
      exhaust(Error("the ranks' PMIx requests and unread replies take more than 2 GiB, the limit for a job on a host",
                    "wait for requests to complete before making more, and put less data"));
    }
    return on_exhausted_ != nullptr;
  }

  void exhaust(const Error& why) {
    if (on_exhausted_) std::exchange(on_exhausted_, nullptr)(why);
  }

 private:
  struct Kept {
    Kept(const Budget& budget, Bytes data, std::size_t extra)
        : bytes(std::move(data)), share(budget, bytes.size() + extra) {}

    Bytes bytes;
    Share share;
  };

  std::shared_ptr<std::size_t> taken_ = std::make_shared<std::size_t>();
  std::function<void(const Error&)> on_exhausted_;
};

}  // namespace muster::pmix
