#include "test/sim/members.hpp"

namespace muster::sim {

Station::Station(Node& own, mca::Catalog& catalog, const test::Values& values, std::string& printed)
    : node(own),
      services{.loop = own,
               .processes = processes,
               .print = [&printed](const std::string& line) { printed += line + '\n'; },
               .random = [&own](std::size_t size) { return own.network().chance().bytes(size); },
               .host_name = own.name()},
      registry(services, catalog, test::settings_of(values)) {}

Members::Members(mca::Catalog& catalog, const test::Values& values, std::uint32_t count, std::uint64_t seed,
                 const std::map<std::uint32_t, test::Values>& odd)
    : network(seed, {.jitter = Duration(200)}) {
  for (std::uint32_t host = 0; host < count; ++host) {
    test::Values own = values;
    if (odd.contains(host)) own.insert(own.end(), odd.at(host).begin(), odd.at(host).end());
    collectives_.emplace_back(stations_.emplace_back(network.node(concat('n', host)), catalog, own, printed).registry);
  }
}

collective::Membership Members::membership(std::uint32_t host, std::uint64_t group, const IdSet& hosts) {
  return {group, hosts.size(), hosts.count_below(host),
          [this, host, hosts](std::uint32_t member, Bytes header, Buffer payload) {
            const std::uint32_t to = hosts[member];
            const std::size_t size = header.size() + payload.size();
            node(host).send(node(to), size, [this, to, header = std::move(header), payload = std::move(payload)] {
              at(to).receive(header, payload);
            });
          }};
}

Traffic Members::traffic() {
  Traffic total;
  for (const Station& station : stations_) {
    total.messages += station.node.sent.messages;
    total.bytes += station.node.sent.bytes;
  }
  return total;
}

}  // namespace muster::sim
