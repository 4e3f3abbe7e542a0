#include "framework/hosts/named_hosts.hpp"

#include <algorithm>
#include <muster/rmaps.hpp>

#include "framework/hosts/entry_lines.hpp"
#include "framework/toolbox/host_pattern.hpp"
#include "framework/toolbox/words.hpp"

namespace muster {

namespace {

/// Counts a whole list before it expands any of it.
class Listing {
 public:
  /// `host` gives the defaults for each item.
  void add(std::string_view items, const Host& host, const std::string& binding = {});
  NamedHosts expand() const;

  bool has_counts = false;

 private:
  struct Item {
    HostPattern names;
    Host host;
    bool excluded = false;
    std::string binding;
  };
  void add_item(std::string_view text, Host host, const std::string& binding);

  std::vector<Item> items_;
  std::uint64_t size_ = 0;
};

void set_slots(Host& host, std::string_view text) {
  if (host.slots_are_limit) throw usage_error("expected one count of slots, but found two");
  host.slots_are_limit = text != "*" && lower_case(text) != "auto";
  host.slots = host.slots_are_limit ? parse_number(text, "slots", 0, max_ranks) : 0;
}

void set_user(Host& host, std::string_view user) {
  check_name(user, "user", "._-@");
  host.user = user;
}

void apply_max_slots(Host& host) {
  if (host.max_slots == 0) return;
  if (!host.slots_are_limit) host.slots = host.max_slots;
  host.slots_are_limit = true;
  if (host.max_slots < host.slots)
    throw usage_error(
        concat("expected max_slots to be at least the ", host.slots, " slots, but found ", host.max_slots));
}

/// The position of the colon in HOST:SLOTS, or npos. Several colons outside brackets make an IPv6 address.
std::size_t count_colon(std::string_view text) {
  const std::size_t colon = text.find(':', text.rfind(']') + 1);
  return colon == text.rfind(':') ? colon : std::string_view::npos;
}

void Listing::add_item(std::string_view text, Host host, const std::string& binding) {
  const bool excluded = text.starts_with('^');
  if (excluded) text.remove_prefix(1);
  if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
    set_user(host, text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  const std::size_t colon = count_colon(text);
  if (colon != std::string_view::npos) set_slots(host, text.substr(colon + 1));
  apply_max_slots(host);
  has_counts = has_counts || colon != std::string_view::npos || host.slots_are_limit;
  const std::string_view names = text.substr(0, colon);
  if (excluded && is_relative_host(names)) throw usage_error("expected a host's name after ^, not its position");
  items_.push_back({HostPattern(names), std::move(host), excluded, binding});
  size_ += items_.back().names.size();
  if (size_ > max_hosts) {
    throw usage_error(concat("with ", in_quotes(names), " the list passes the limit of ", max_hosts, " hosts"),
                      "check its ranges");
  }
}

void Listing::add(std::string_view items, const Host& host, const std::string& binding) {
  for (const std::string_view item : host_items(items)) add_item(item, host, binding);
}

NamedHosts Listing::expand() const {
  NamedHosts hosts{.has_counts = has_counts};
  for (const Item& item : items_) {
    for (std::string& name : item.names.expand()) {
      if (item.excluded) {
        hosts.excluded.push_back(std::move(name));
        continue;
      }
      if (!item.binding.empty()) hosts.bindings[hosts.listed.size()] = item.binding;
      hosts.listed.emplace_back(item.host).name = std::move(name);
    }
  }
  return hosts;
}

bool is_slots_key(std::string_view key) { return key == "slots" || key == "slot" || key == "cpu" || key == "count"; }

void apply_attribute(Host& host, const EntryWord& word) {
  constexpr const char* usage = "write one host a line, as in: node1 slots=4 max_slots=8 port=22 user=me";
  if (!word.value)
    throw usage_error(concat("expected KEY=VALUE after the host, but found ", in_quotes(word.text)), usage);
  std::string key = lower_case(word.text);
  std::ranges::replace(key, '-', '_');
  if (is_slots_key(key)) {
    set_slots(host, *word.value);
  } else if ((key.starts_with("max_") && is_slots_key(key.substr(4))) ||
             (key.ends_with("_max") && is_slots_key(key.substr(0, key.size() - 4)))) {
    host.max_slots = parse_number(*word.value, "max_slots", 1, max_ranks);
  } else if (key == "port") {
    host.port = static_cast<std::uint16_t>(parse_number(*word.value, "the port", 1, UINT16_MAX));
  } else if (key == "user" || key == "username" || key == "user_name") {
    set_user(host, *word.value);
  } else if (key != "ifhn") {  // Hydra's hint at an interface; daemons try all of a host's addresses
    throw usage_error(concat("expected slots, max_slots, port or user, but found ", in_quotes(word.text)),
                      did_you_mean(key, {"slots", "max_slots", "port", "user"}, usage));
  }
}

void add_hostfile_line(Listing& listing, std::span<const EntryWord> words, const std::string& place) {
  Host host{.origin = place};
  if (is_rank_entry(words)) {
    host.slots = 1;
    listing.add(*words[1].value, host);
    return;
  }
  if (words[0].value) throw usage_error(concat("expected a host before ", in_quotes(words[0].text + '=')));
  // Grid Engine's PE_HOSTFILE: HOST SLOTS QUEUE@HOST BINDING.
  if (words.size() == 4 && !words[1].value && !words[2].value && words[2].text.find('@') != std::string::npos) {
    set_slots(host, words[1].text);
    return listing.add(words[0].text, host);
  }
  std::string binding;
  for (const EntryWord& word : words.subspan(1)) {
    const std::string key = lower_case(word.text);
    listing.has_counts = listing.has_counts || is_slots_key(key);
    if (key == "binding" && word.value) {
      binding = *word.value;
    } else {
      apply_attribute(host, word);
    }
  }
  listing.add(words[0].text, host, binding);
}

}  // namespace

NamedHosts parse_host_options(const std::vector<std::string>& values) try {
  Listing listing;
  for (const std::string& value : values) listing.add(value, {.slots = 1, .origin = "--host"});
  return listing.expand();
} catch (const Error& error) {
  throw error.at("--host");
}

NamedHosts parse_hostfiles(const std::vector<Hostfile>& files) {
  Listing listing;
  for (const Hostfile& file : files) {
    for_each_entry(file.lines, file.name,
                   [&](auto words, const std::string& place) { add_hostfile_line(listing, words, place); });
  }
  return listing.expand();
}

}  // namespace muster
