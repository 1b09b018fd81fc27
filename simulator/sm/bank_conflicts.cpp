#include "simulator/sm/bank_conflicts.h"

#include <algorithm>
#include <array>
#include <bit>

#include "simulator/isa/execution.h"
#include "simulator/vectorised.h"

namespace warpsim {
namespace {

constexpr uint32_t wordBytes = 4;
constexpr uint32_t maxBanks = 64;

/// The usual case, in few steps: 32 banks, and one word in each.
WARPSIM_VECTORISED bool fitsOnePass(const Row& addresses) {
  uint32_t lowest = addresses[0];
  uint32_t highest = addresses[0];
  for (const uint32_t address : addresses) {
    lowest = std::min(lowest, address);
    highest = std::max(highest, address);
  }
  if (highest / wordBytes - lowest / wordBytes < warpLanes) return true;

  Row wordIn;
  for (const uint32_t address : addresses) wordIn[address / wordBytes % warpLanes] = address / wordBytes;
  uint32_t differences = 0;
  for (const uint32_t address : addresses) differences |= wordIn[address / wordBytes % warpLanes] ^ address / wordBytes;
  return differences == 0;
}

bool agreesWithNeighbour(const Row& addresses, LaneMask lanes, uint32_t distance) {
  for (const uint32_t lane : SetBits(lanes)) {
    if ((lanes >> (lane ^ distance) & 1) != 0 && addresses[lane] != addresses[lane ^ distance]) return false;
  }
  return true;
}

/// The most units that the lanes want from any one column of banks.
uint32_t deepestColumn(const Row& addresses, LaneMask lanes, uint32_t unitShift, uint32_t columns, bool merges) {
  std::array<LaneMask, maxBanks> inColumn{};
  const bool masks = std::has_single_bit(columns);
  int deepest = 0;
  for (const uint32_t lane : SetBits(lanes)) {
    const uint32_t unit = addresses[lane] >> unitShift;
    LaneMask& earlier = inColumn[masks ? unit & (columns - 1) : unit % columns];
    bool repeats = false;
    for (const uint32_t other : SetBits(merges ? earlier : 0))
      repeats = repeats || addresses[other] >> unitShift == unit;
    if (repeats) continue;
    earlier |= 1U << lane;
    deepest = std::max(deepest, std::popcount(earlier));
  }
  return deepest;
}

BankPasses countByColumns(const Row& addresses, LaneMask lanes, uint32_t bytes, AccessKind kind, uint32_t banks) {
  const bool merges = kind <= AccessKind::Store;
  const uint32_t words = std::max(bytes / wordBytes, 1U);
  uint32_t groupLanes = std::min(warpLanes, std::bit_floor(std::max(banks, warpLanes)) / words);
  if (groupLanes < warpLanes && kind == AccessKind::Load &&
      (agreesWithNeighbour(addresses, lanes, 1) || agreesWithNeighbour(addresses, lanes, 2))) {
    groupLanes *= 2;
  }
  const uint32_t columns = std::max(banks / words, 1U);
  const auto passesPerUnit = static_cast<uint32_t>(divideUp(words, banks));
  BankPasses passes;
  for (uint32_t first = 0; first < warpLanes; first += groupLanes) {
    const LaneMask group = lanes & (allLanes >> (warpLanes - groupLanes)) << first;
    if (group == 0) continue;
    passes.taken +=
        passesPerUnit * deepestColumn(addresses, group, std::countr_zero(words * wordBytes), columns, merges);
    passes.ideal += passesPerUnit;
  }
  return passes;
}

/// Addresses from the first lane's word on. Moving them all by whole accesses only turns the banks round.
struct Pattern {
  Row distances{};
  std::array<uint32_t, 4> form{};
  BankPasses passes;
};

/// Kernels repeat a few patterns, so the last ones' counts are kept.
WARPSIM_VECTORISED BankPasses recallOrCount(const Row& addresses, LaneMask lanes, uint32_t bytes, AccessKind kind,
                                            uint32_t banks) {
  constexpr uint32_t placeBits = 6;
  thread_local std::array<Pattern, 1U << placeBits> recent;
  const uint32_t origin = addresses[std::countr_zero(lanes)] / wordBytes * wordBytes;
  const std::array form{lanes, bytes, static_cast<uint32_t>(kind), banks};
  Row distances;
  uint32_t hash = lanes + bytes + form[2];
  for (uint32_t lane = 0; lane < warpLanes; ++lane) {
    distances[lane] = (lanes & laneBits[lane]) != 0 ? addresses[lane] - origin : 0;
    hash += distances[lane] * (2 * lane * lane + 1);
  }
  Pattern& pattern = recent[hash * 0x9e37'79b9 >> (32 - placeBits)];
  uint32_t differences = 0;
  for (size_t lane = 0; lane < warpLanes; ++lane) differences |= pattern.distances[lane] ^ distances[lane];
  if (differences != 0 || pattern.form != form) {
    pattern = {distances, form, countByColumns(addresses, lanes, bytes, kind, banks)};
  }
  return pattern.passes;
}

}  // namespace

BankPasses countBankPasses(const Row& addresses, LaneMask lanes, uint32_t bytes, AccessKind kind, uint32_t banks) {
  if (bytes <= wordBytes && banks == warpLanes && kind <= AccessKind::Store && fitsOnePass(addresses)) return {1, 1};
  return (std::has_single_bit(banks) && lanes != 0 ? recallOrCount : countByColumns)(addresses, lanes, bytes, kind,
                                                                                     banks);
}

}  // namespace warpsim
