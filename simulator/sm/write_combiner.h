// L1's last few stores, one entry a line. A later store to the line, from any warp, joins an entry's packet to L2 for
// as long as that has not gone. The entries tell only what a store costs: each store still has a request of its own.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "simulator/config/config.h"
#include "simulator/units.h"

namespace warpsim {

/// A bit for each byte of a line.
using ByteMask = std::array<uint64_t, 2>;

class WriteCombiner {
 public:
  struct Packet {
    Cycle closes = 0;  ///< The first cycle in which it is too late to join.
    ByteMask bytes{};
    SectorMask sectors = 0;  ///< None, if it is new.
  };

  explicit WriteCombiner(const L1Config& config)
      : holdCycles_(config.combineCycles), lines_(config.combineLines), packets_(config.combineLines) {}

  /// The line's open packet, or else a new one in place of the oldest. That waits at least until the link is free.
  Packet& packetFor(Line line, Cycle now, Cycle linkFree) {
    size_t place = std::ranges::find(lines_, line) - lines_.begin();
    if (place != lines_.size()) {
      if (now < packets_[place].closes) return packets_[place];
      lines_[place] = 0;
    }
    place = oldest_;
    oldest_ = oldest_ + 1 == lines_.size() ? 0 : oldest_ + 1;
    lines_[place] = line;
    return packets_[place] = {.closes = std::max(now + holdCycles_, linkFree)};
  }

 private:
  Cycle holdCycles_;
  std::vector<Line> lines_;
  std::vector<Packet> packets_;
  size_t oldest_ = 0;
};

}  // namespace warpsim
