#include "framework/os/threads.hpp"

#include <csignal>
#include <muster/error.hpp>

#include "framework/os/system_errors.hpp"

namespace muster {

namespace {

class AllSignalsBlocked {
 public:
  AllSignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  AllSignalsBlocked& operator=(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

std::thread start_thread(Callback body) {
  const AllSignalsBlocked inherited;
  try {
    return std::thread(std::move(body));
  } catch (const std::system_error& error) {
    throw with_limit_named(os_error("cannot start a thread", error.code().value()));
  }
}

}  // namespace muster
