// Which launches may have their time estimated.
#pragma once

#include <cstdint>
#include <string_view>

#include "simulator/isa/code_traits.h"

namespace warpsim {

/// In `Mode::Auto`, a launch is timed in full if its blocks' work has a smaller `size`.
inline constexpr uint64_t largeLaunch = 20'000'000;

/// Why none of a kernel's blocks may run untimed; empty if they may.
inline std::string_view whyAlwaysTimed(const CodeTraits& traits, bool sanitize) {
  if (traits.readsClock) return "the kernel reads the clock";
  if (traits.usesHeap) return "the kernel calls malloc or free";
  return sanitize ? "--sanitize is on" : "";
}

}  // namespace warpsim
