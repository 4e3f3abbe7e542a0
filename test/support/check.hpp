// CMocka from C++. A failed check throws, so that destructors run before CMocka leaves the test by longjmp.
#pragma once

#include <muster/error.hpp>
#include <string>
#include <string_view>
#include <type_traits>

namespace muster::test {

/// Adds a test to those that run_matching() hands to CMocka. `rule` is what it enforces, in words.
bool enlist(const char* name, void (*body)(), const char* rule = nullptr) noexcept;

/// Runs the tests whose names match, such as "codec_*", and returns the exit status. It is a failure if none does.
/// With a `header`, failures are told to those who lack this source: as broken rules of that header.
int run_matching(const char* pattern, const char* header = nullptr);
/// Prints the name of each test on a line.
void list_tests();

/// Not an Error, so that the code under test cannot catch it by mistake.
struct Failure {
  std::string message;
};

template <class Value>
std::string show(const Value& value) {
  if constexpr (requires { value.to_string(); }) {
    return value.to_string();
  } else if constexpr (std::is_convertible_v<Value, std::string_view> || std::is_integral_v<Value>) {
    return concat(value).substr(0, 2000);
  } else {
    return "(a value)";
  }
}

/// The header whose rules the running suite enforces, if any. It is here since fuzzers and benchmarks check without
/// CMocka.
inline const char* cited_header = nullptr;

/// "FILE:LINE: ", or nothing in a run that cites a header.
inline std::string source_place(const char* file, int line) {
  return cited_header != nullptr ? "" : concat(file, ':', line, ": ");
}

inline void check(bool holds, std::string_view what, const char* file, int line) {
  if (!holds) throw Failure{concat(source_place(file, line), what)};
}

/// For a rule other than the test's own, such as one that its helpers enforce.
void check_rule(bool holds, const char* rule, const char* file, int line);

template <class Actual, class Expected>
void check_equal(const Actual& actual, const Expected& expected, const char* what, const char* file, int line) {
  if (!(actual == expected)) check(false, concat(what, " is ", show(actual), ", not ", show(expected)), file, line);
}

inline void check_contains(std::string_view text, std::string_view part, const char* file, int line) {
  check(text.find(part) != std::string_view::npos, concat('"', text, "\" lacks \"", part, '"'), file, line);
}

template <class Action>
Error error_of(Action action, const char* file, int line) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  throw Failure{concat(source_place(file, line), "nothing was thrown")};
}

}  // namespace muster::test

/// TEST(name), or TEST(name, "The rule that it enforces.").
#define TEST(name, ...)                                                                      \
  void name();                                                                               \
  const bool name##_enlisted = muster::test::enlist(#name, name __VA_OPT__(, ) __VA_ARGS__); \
  void name()

#define CHECK(...) muster::test::check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define CHECK_RULE(rule, ...) muster::test::check_rule(static_cast<bool>(__VA_ARGS__), rule, __FILE__, __LINE__)
#define CHECK_EQUAL(actual, ...) muster::test::check_equal(actual, __VA_ARGS__, #actual, __FILE__, __LINE__)
#define CHECK_CONTAINS(text, ...) muster::test::check_contains(text, __VA_ARGS__, __FILE__, __LINE__)
/// The Error that the expression throws.
#define ERROR_OF(...) muster::test::error_of([&] { (void)(__VA_ARGS__); }, __FILE__, __LINE__)
