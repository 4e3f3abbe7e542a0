// How to reach a peer.
#pragma once

#include <string>
#include <vector>

namespace muster::link {

struct Address {
  std::string transport;
  /// As that transport's connect() takes it. For `pipe`: "IN,OUT", two descriptors that it duplicates.
  std::string address;
};

using Contact = std::vector<Address>;

}  // namespace muster::link
