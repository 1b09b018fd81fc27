// The tags of a direct-mapped cache for code or constants: when each line that it holds arrives.
#pragma once

#include <algorithm>

#include "simulator/hot_memory.h"
#include "simulator/units.h"

namespace warpsim {

class ReadOnlyCache {
 public:
  explicit ReadOnlyCache(uint64_t lines) : places_(std::max<uint64_t>(lines, 1)) {}

  void clear() { std::ranges::fill(places_, Place()); }

  /// When the line is there. On a miss, `fill` gives that time.
  template <class Fill>
  Cycle read(uint32_t line, Fill fill) {
    Place& place = places_[line % static_cast<uint32_t>(places_.size())];
    if (place.line != line) place = {line, fill()};
    return place.arrival;
  }

 private:
  struct Place {
    uint32_t line = ~0U;
    Cycle arrival = 0;
  };

  HotVector<Place> places_;
};

}  // namespace warpsim
