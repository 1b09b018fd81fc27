// The original contents of the lines of global memory that are about to change, so that they can be put back.
#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <deque>
#include <vector>

#include "simulator/state/device_memory.h"

namespace warpsim {

class WriteJournal {
 public:
  using ByteMask = std::bitset<lineBytes>;

  explicit WriteJournal(const DeviceMemory& memory) : memory_(memory) {}

  /// Keeps the line's allocated bytes, unless it has them already. The rest may be the host's, and are not touched.
  void keep(Line line);
  /// Keeps only these allocated bytes, for a line whose others the host may be writing.
  void keep(Line line, const ByteMask& bytes);
  /// The journal stays good for more writes.
  void restore() const;
  void clear();
  [[nodiscard]] size_t lines() const { return used_; }

 private:
  struct Kept {
    std::array<std::byte, lineBytes> bytes;
    ByteMask held;
    Line line = 0;
    size_t slot = 0;
  };

  Kept& entryOf(Line line);
  [[nodiscard]] size_t slotOf(Line line) const;

  const DeviceMemory& memory_;
  std::deque<Kept> kept_;  ///< The first `used_` are in use.
  size_t used_ = 0;
  std::vector<Kept*> slots_{64};  ///< A hash table with open addressing, at most half full.
};

}  // namespace warpsim
