// System calls that leave errno alone, for a child that shares its parent's memory and so its errno too.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <type_traits>

namespace muster {

/// Takes up to four integers or pointers. Returns the negated error number on failure.
template <class... Arguments>
long raw_syscall(long number, Arguments... arguments) {
  const auto as_word = []<class Value>(Value value) {
    if constexpr (std::is_pointer_v<Value>) {
      return reinterpret_cast<long>(value);
    } else {
      return static_cast<long>(value);
    }
  };
  (void)as_word;
  const std::array<long, 4> words{as_word(arguments)...};
  const long first = words[0];
  const long second = words[1];
  const long third = words[2];
  const long fourth = words[3];
#if defined(__x86_64__)
  long result = number;
  asm volatile("mov %4, %%r10; syscall"
               : "+a"(result)
               : "D"(first), "S"(second), "d"(third), "r"(fourth)
               : "rcx", "r10", "r11", "memory");
  return result;
#elif defined(__aarch64__)
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = first;
  register long x1 asm("x1") = second;
  register long x2 asm("x2") = third;
  register long x3 asm("x3") = fourth;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
#else
  // Here a call that fails after the parent has stopped waiting can garble the parent's errno.
  const long result = ::syscall(number, first, second, third, fourth);
  return result < 0 ? -errno : result;
#endif
}

}  // namespace muster
