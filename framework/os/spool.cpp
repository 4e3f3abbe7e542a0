#include "framework/os/spool.hpp"

#include <poll.h>
#include <sys/resource.h>

namespace muster {

void Spool::begin_with(BytesView bytes) {
  if (::write(pipe_.write.get(), bytes.data(), bytes.size()) != static_cast<ssize_t>(bytes.size()))
    throw os_error("cannot write to a spool");
  size_ += bytes.size();
}

ssize_t Spool::fill_from(int source, std::size_t most) {
  const ssize_t moved = ::splice(source, nullptr, pipe_.write.get(), nullptr, most, SPLICE_F_NONBLOCK);
  if (moved >= 0) {
    size_ += static_cast<std::size_t>(moved);
    return moved;
  }
  // A pipe holds a number of fragments, not of bytes, so small packets fill it early.
  const int number = errno;
  pollfd room{pipe_.write.get(), POLLOUT, 0};
  const bool cannot_splice = number == EINVAL || number == ENOSYS || number == EPERM;
  errno = cannot_splice || (number == EAGAIN && ::poll(&room, 1, 0) != 1) ? ENOBUFS : number;
  return -1;
}

void Spool::read(std::span<char> place) {
  if (::read(pipe_.read.get(), place.data(), place.size()) != static_cast<ssize_t>(place.size()))
    throw os_error("cannot read from a spool");
  size_ -= place.size();
}

ssize_t Spool::pour_into(int pipe) {
  const ssize_t moved = ::splice(pipe_.read.get(), nullptr, pipe, nullptr, size_, SPLICE_F_NONBLOCK);
  if (moved > 0) size_ -= static_cast<std::size_t>(moved);
  return moved;
}

std::shared_ptr<Spool> Spools::open(std::size_t size) const {
  constexpr long most_spools = 40;
  if (size < Spool::smallest || size > Spool::largest || permit_.use_count() > most_spools) return nullptr;
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return nullptr;
  Pipe pipe{Descriptor(ends[0]), Descriptor(ends[1])};
  // The kernel gives out the lowest free descriptor, so this keeps the upper half of the limit for uses that have no
  // alternative.
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || static_cast<rlim_t>(ends[1]) >= limit.rlim_cur / 2) return nullptr;
  // This fails once the user's quota is used up.
  if (::fcntl(pipe.write.get(), F_SETPIPE_SZ, static_cast<int>(size)) < 0) return nullptr;
  return std::make_shared<Spool>(std::move(pipe), permit_);
}

Buffer Payload::take_front(std::size_t count) {
  if (!spool_) return std::exchange(bytes_, bytes_.slice(count)).slice(0, count);
  const auto block = std::make_shared_for_overwrite<char[]>(count);
  spool_->read({block.get(), count});
  return {block, {block.get(), count}};
}

}  // namespace muster
