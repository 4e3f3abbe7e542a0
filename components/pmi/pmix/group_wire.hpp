// The messages about groups are the one part of the protocol that differs between releases with the same wire format.
// GroupWire translates a client's requests for the server, and the replies back. Malformed input throws Error.
#pragma once

#include "libpmix_release.hpp"
#include "packing.hpp"

namespace muster::pmix {

class GroupWire {
 public:
  GroupWire(LibpmixRelease client, LibpmixRelease server) : client_(form_of(client)), server_(form_of(server)) {}

  Bytes construct(BytesView request, const Proc& caller) const;
  Bytes constructed(BytesView reply, const std::vector<Proc>& members) const;
  Bytes destruct(BytesView request, const std::vector<Proc>& members) const;

 private:
  enum class Form : std::uint8_t {
    bare,     ///< a construct's reply is the id alone, and a destruct has the name alone
    listing,  ///< both list the members too
    flagged,  ///< the id may be missing, and a member's group info begins with its name
  };
  static Form form_of(LibpmixRelease release) {
    return release.is_before(4, 2, 4) ? Form::bare : release.is_before(6) ? Form::listing : Form::flagged;
  }

  Form client_;
  Form server_;
};

}  // namespace muster::pmix
