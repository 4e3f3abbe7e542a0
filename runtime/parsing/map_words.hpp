// The mappings that --map-by has words for, spelled as mappers find them in MapPolicy::by. The head never looks at
// that word, but at the facts that the parser derives from it.
#pragma once

#include "runtime/protocol/placement_request.hpp"

namespace muster::parsing {

struct MapWord {
  const char* text;
  protocol::MapTraits::Lines lines = protocol::MapTraits::Lines::none;
};

namespace map_word {

inline constexpr MapWord slot{"slot"};
inline constexpr MapWord node{"node"};
/// The user types the name of a level instead, such as `core`.
inline constexpr MapWord object{"object"};
inline constexpr MapWord pattern{"ppr"};
inline constexpr MapWord sequence{"seq", protocol::MapTraits::Lines::hosts};
inline constexpr MapWord rankfile{"rankfile", protocol::MapTraits::Lines::hosts_and_cpus};
/// The user cannot type it: Dialect::takes_turns chooses it.
inline constexpr MapWord turns{sequence.text, protocol::MapTraits::Lines::turns};

}  // namespace map_word

}  // namespace muster::parsing
