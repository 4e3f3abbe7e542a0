// libmuster: jobs that are computed in fragments. Programs include <muster/world.hpp>.
//
// A job is a class that <muster/codec.hpp> can encode, such as a plain struct, with these members:
//
//   static constexpr auto id = "acme.render";           names the class on all ranks
//   Value compute(const Fragment&) const;               runs on many threads at once; Value may be void
//   void combine(const Fragment&, Value);               runs on the caller's thread, once a fragment
//   std::span<char> result_buffer(std::uint32_t index); optional: where that fragment's buffer() belongs, if anywhere
//   Rank assign(std::uint32_t index, std::uint32_t count) const;    for Schedule::assigned
//
// Where Value is void, combine() takes the fragment alone and is optional. Local fragments use the caller's own
// object, so compute() must not read what combine() changes.
#pragma once

#include <cstdint>
#include <muster/codec.hpp>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

#include "request.hpp"

namespace muster {

enum class Schedule : std::uint8_t {
  cluster,        ///< on whichever thread of whichever rank is free
  local,          ///< on this rank's threads
  once_per_host,  ///< fragment i on host i of World::hosts()
  assigned,       ///< on the rank that the job's assign() names
};

enum class Severity : std::uint8_t { debug, info, warning, error };

/// Valid inside the call that it is passed to.
class Fragment : public Interface {
 public:
  virtual std::uint32_t index() const = 0;
  virtual std::uint32_t count() const = 0;
  /// Where it is or was computed.
  virtual Rank rank() const = 0;
  virtual const std::string& host() const = 0;
  /// As large as the job's result_buffer(index()). compute() fills all of it, and combine() finds it in place.
  virtual std::span<char> buffer() const = 0;
  /// Writes a line to the standard error of the rank that called execute(), tagged with host and severity.
  virtual void log(Severity severity, std::string_view line) const = 0;
  /// Whether the result is no longer wanted. A long compute() may look, and return early.
  virtual bool cancelled() const = 0;
};

/// A member of a job that is not sent: the workers get a default value.
template <class Value>
class ClientOnly {
 public:
  Value& operator*() { return value_; }
  const Value& operator*() const { return value_; }
  Value* operator->() { return &value_; }
  const Value* operator->() const { return &value_; }

  void encode(Writer& /*writer*/) const {}
  static ClientOnly decode(Reader& /*reader*/) { return {}; }

 private:
  Value value_{};
};

/// A job that is under way. It completes, even when cancelled, only once nothing uses the job or its buffers any
/// more; dropping it waits for that too.
class [[nodiscard]] Execution : public Request<> {
 public:
  using Request::Request;
  /// How many results have been taken in.
  std::uint32_t fragments_done() const { return pending().fragments_done(); }
};

namespace detail {

/// A job, with its type taken away. Programs implement it, so an addition must be an extension.
class Work : public Interface {
 public:
  using Combine = std::function<void(const Fragment&)>;
  using Decoder = std::unique_ptr<Work> (*)(BytesView data);

  virtual std::string id() const = 0;
  virtual Bytes data() const = 0;
  virtual std::span<char> result_buffer(std::uint32_t index) = 0;
  virtual std::optional<Rank> assign(std::uint32_t index, std::uint32_t count) const = 0;
  /// At the client: the result stays as it is, inside what is returned.
  virtual Combine compute_here(const Fragment& fragment) = 0;
  virtual Bytes compute_encoded(const Fragment& fragment) const = 0;
  virtual void combine_encoded(const Fragment& fragment, BytesView result) = 0;
};

/// `Holder` is the class on a worker, and a reference to it at the client.
template <class Holder>
class WorkOf final : public Work {
  using Class = std::remove_reference_t<Holder>;
  using Returned = decltype(std::declval<const Class&>().compute(std::declval<const Fragment&>()));
  using Value = std::conditional_t<std::is_void_v<Returned>, std::monostate, std::decay_t<Returned>>;

 public:
  explicit WorkOf(Holder job) : job_(std::forward<Holder>(job)) {}
  static std::unique_ptr<Work> decode(BytesView data) { return std::make_unique<WorkOf>(muster::decode<Class>(data)); }

  std::string id() const override { return std::string(Class::id); }
  Bytes data() const override { return encode(job_); }

  std::span<char> result_buffer([[maybe_unused]] std::uint32_t index) override {
    if constexpr (requires { &Class::result_buffer; }) return job_.result_buffer(index);
    return {};
  }
  std::optional<Rank> assign([[maybe_unused]] std::uint32_t index,
                             [[maybe_unused]] std::uint32_t count) const override {
    if constexpr (requires { &Class::assign; }) return job_.assign(index, count);
    return std::nullopt;
  }

  Combine compute_here(const Fragment& fragment) override {
    return [this, value = compute(fragment)](const Fragment& same) mutable { combine(same, std::move(value)); };
  }
  Bytes compute_encoded(const Fragment& fragment) const override { return encode(compute(fragment)); }
  void combine_encoded(const Fragment& fragment, BytesView result) override {
    combine(fragment, muster::decode<Value>(result));
  }

 private:
  Value compute(const Fragment& fragment) const {
    if constexpr (std::is_void_v<Returned>) {
      std::as_const(job_).compute(fragment);
      return {};
    } else {
      return std::as_const(job_).compute(fragment);
    }
  }

  void combine([[maybe_unused]] const Fragment& fragment, [[maybe_unused]] Value value) {
    if constexpr (!std::is_void_v<Returned>) {
      job_.combine(fragment, std::move(value));
    } else if constexpr (requires { &Class::combine; }) {
      job_.combine(fragment);
    }
  }

  Holder job_;
};

}  // namespace detail

}  // namespace muster
