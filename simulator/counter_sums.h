// Arithmetic on whole sets of counters.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <type_traits>

#include "simulator/counters.h"

namespace warpsim {

/// Sets each counter to `combine(it, the other's)`. Every one is a 64-bit sum, so a new one cannot be forgotten here.
template <class Counters, class Combine>
void combineCounters(Counters& counters, const Counters& other, const Combine& combine) {
  static_assert(std::has_unique_object_representations_v<Counters>);
  using Sums = std::array<uint64_t, sizeof(Counters) / sizeof(uint64_t)>;
  auto sums = std::bit_cast<Sums>(counters);
  const auto others = std::bit_cast<Sums>(other);
  for (size_t index = 0; index < sums.size(); ++index) sums[index] = combine(sums[index], others[index]);
  counters = std::bit_cast<Counters>(sums);
}

template <class Counters>
void accumulate(Counters& total, const Counters& part) {
  combineCounters(total, part, [](uint64_t sum, uint64_t more) { return sum + more; });
}

template <class Counters>
void subtract(Counters& total, const Counters& part) {
  combineCounters(total, part, [](uint64_t sum, uint64_t less) { return sum - less; });
}

/// Adds the part so many times, which may be negative. No counter falls below 0.
template <class Counters>
void accumulate(Counters& total, const Counters& part, double times) {
  combineCounters(total, part, [times](uint64_t sum, uint64_t more) {
    const int64_t change = std::llround(times * static_cast<double>(more));
    return change < 0 && sum < static_cast<uint64_t>(-change) ? 0 : sum + change;
  });
}

}  // namespace warpsim
