#include "framework/hosts/host_list.hpp"

#include <algorithm>

#include "framework/toolbox/numbers.hpp"

namespace muster {

namespace {

constexpr std::size_t widest_number = 18;
constexpr std::uint32_t longest_list = 1U << 24;

std::size_t shared_start(std::string_view one, std::string_view other) {
  return static_cast<std::size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
}

}  // namespace

std::string HostList::Run::number(std::uint32_t offset) const {
  return zero_padded(whole_number<std::uint64_t>(first.substr(digits_at, width)).value_or(0) + offset, width);
}

std::string HostList::Run::name(std::uint32_t offset) const {
  return offset == 0 ? first : concat(prefix(), number(offset), suffix());
}

bool HostList::Run::extend(std::string_view next) {
  if (count == 1) {
    // A name may hold several numbers. The run's counter is the one in which the second name differs from the first.
    const std::size_t differs = shared_start(first, next);
    const std::size_t end = std::min(first.find_first_not_of(decimal_digits, differs), first.size());
    if (end == differs) return false;
    const std::size_t begin = first.find_last_not_of(decimal_digits, differs) + 1;
    width = static_cast<std::uint32_t>(std::min(end - begin, widest_number));
    digits_at = static_cast<std::uint32_t>(end - width);
  }
  if (name(count) != next) return false;
  ++count;
  return true;
}

void HostList::push_back(std::string_view name) {
  if (runs_.empty() || !runs_.back().extend(name)) runs_.push_back({.first = std::string(name), .start = size()});
}

std::string HostList::operator[](std::uint32_t index) const {
  const Run& run = *(std::ranges::upper_bound(runs_, index, {}, &Run::start) - 1);
  return run.name(index - run.start);
}

std::string HostList::to_string() const {
  std::vector<std::string> parts;
  parts.reserve(runs_.size());
  for (const Run& run : runs_) {
    parts.push_back(run.count == 1
                        ? run.first
                        : concat(run.prefix(), '[', run.number(0), '-', run.number(run.count - 1), ']', run.suffix()));
  }
  return join(parts, ",");
}

// Each run's first name leaves out the start that it shares with the first name of the run before.
void HostList::encode(Writer& writer) const {
  writer.write(runs_.size());
  std::string_view before;
  for (const Run& run : runs_) {
    const auto shared = static_cast<std::uint8_t>(shared_start(before.substr(0, UINT8_MAX), run.first));
    before = run.first;
    writer.write(shared, before.substr(shared), run.count);
    if (run.count > 1) writer.write(run.digits_at, run.width);
  }
}

HostList HostList::decode(Reader& reader) {
  HostList list;
  for (auto left = reader.read_count(); left > 0; --left) {
    const std::string_view before = list.runs_.empty() ? std::string_view() : list.runs_.back().first;
    const auto shared = reader.read<std::uint8_t>();
    Reader::require(shared <= before.size(), "a host name shares more than there is");
    Run run{.first = concat(before.substr(0, shared), reader.read<BytesView>()), .start = list.size()};
    run.count = reader.read<std::uint32_t>();
    Reader::require(run.count > 0 && run.count <= longest_list - run.start, "a run of hosts has an impossible length");
    if (run.count > 1) {
      run.digits_at = reader.read<std::uint32_t>();
      run.width = reader.read<std::uint32_t>();
      const std::size_t end = std::min(run.first.find_first_not_of(decimal_digits, run.digits_at), run.first.size());
      Reader::require(run.width > 0 && run.width <= widest_number && std::size_t{run.digits_at} + run.width <= end,
                      "a run of hosts has no number");
    }
    list.runs_.push_back(std::move(run));
  }
  return list;
}

}  // namespace muster
