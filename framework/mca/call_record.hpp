// Records which plugin a process's loop is running, and which plugin has ended the process.
//
// A process that has crashed or hangs cannot report the cause itself. So the record lies in memory that the process
// shares with its keeper, and the keeper reports it. Only the calls of plugins, which are the components that come from
// files, are noted, and only those of the loop's thread. Until a plugin is opened nothing is written, caught or
// signalled.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <string>

#include "framework/mca/guard.hpp"

namespace muster::mca {

/// Needs no allocation, so a signal handler can write it. What does not fit is cut off. A FixedText that is all zeros
/// is empty.
template <std::size_t capacity>
class FixedText {
 public:
  void assign(std::initializer_list<std::string_view> pieces) {
    std::size_t size = 0;
    for (const std::string_view piece : pieces) size += piece.copy(bytes_.data() + size, capacity - size);
    size_ = size;
  }
  std::string_view view() const { return {bytes_.data(), std::min(size_, capacity)}; }

 private:
  std::size_t size_;
  std::array<char, capacity> bytes_;
};

/// A record starts as all zeros.
struct CallRecord {
  /// Asks the keeper to look at the record.
  static constexpr int signal = SIGURG;
  /// The steps of a fatal fault, in order: the cause is being written, can be read, and has been passed on.
  enum class CrashState : std::uint8_t { alive, dying, told, heard };
  struct Plugin {
    FixedText<64> framework;
    FixedText<128> name;
  };

  /// A record that is shared with the children forked later. It lasts as long as the process.
  static CallRecord& shared();
  /// The record in use in this process, or null. In a forked child it is null.
  static CallRecord* of_process();
  /// Has the plugin's calls noted from now on, if this process has a record.
  static void add_plugin(Culprit plugin);

  /// Makes this the process's record. With no keeper, the process itself writes its last words to standard error.
  void use(pid_t keeper_process);
  /// The plugin's number, from 1; 0 for Muster's own code and for a built-in component.
  std::uint8_t number_of(Culprit culprit) const;
  /// The plugin whose code the loop's thread runs, if any.
  Culprit running() const;

  /// Gives the cause of the process's end, unless one has been given. Returns whether this cause was the first.
  bool set_last_words(std::initializer_list<std::string_view> words);
  /// What set_last_words() was given.
  std::optional<Error> last_words() const;

  pid_t process;
  pid_t keeper;
  /// Counts the loop's entries into plugins and the returns, so it is odd while a plugin runs.
  std::atomic<std::uint32_t> calls;
  /// The number of the innermost call's plugin.
  std::atomic<std::uint8_t> innermost;
  /// While this is false, the next entry into a plugin signals the keeper. So the keeper can sleep while no plugin is
  /// called.
  std::atomic<bool> is_watched;
  std::atomic<CrashState> crash_state;
  std::uint8_t plugin_count;
  FixedText<1024> cause;
  /// Left by a worker for its keeper: how to reach the head.
  FixedText<8192> return_address;
  std::array<Plugin, UINT8_MAX> plugins;
};

}  // namespace muster::mca
