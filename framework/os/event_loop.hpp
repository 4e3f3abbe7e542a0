// The real loop, on libevent.
#pragma once

#include <memory>
#include <muster/loop.hpp>

namespace muster {

class EventLoop final : public Loop {
 public:
  EventLoop();
  ~EventLoop() override;

  Duration now() const override;
  Handle after(Duration delay, Callback callback) override;
  Handle when_readable(int descriptor, Callback callback) override;
  Handle when_writable(int descriptor, Callback callback) override;
  void post(Callback callback) override;

  /// Blocks the signal in this thread, for good, and calls back whenever it comes. Threads must block it too.
  [[nodiscard]] Handle when_signalled(int number, Callback callback);

  /// Runs until stop(). An exception that escapes a callback stops the loop and is thrown on from here.
  void run();
  /// Handles what is ready; with `wait`, first waits until something is.
  void turn(bool wait);
  void stop();

 private:
  class Event;
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace muster
