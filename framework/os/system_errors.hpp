// Errors that come from a system call.
#pragma once

#include <initializer_list>
#include <muster/error.hpp>

namespace muster {

/// Whether os_error() made the error from one of these numbers. It works for a plugin's errors too.
bool stems_from(const Error& error, std::initializer_list<int> numbers);

/// For a lack of descriptors, processes, threads or memory: the same error, with the limit and what to do about it.
Error with_limit_named(const Error& error);

}  // namespace muster
