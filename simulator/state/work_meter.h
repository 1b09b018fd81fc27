// The work of warps and blocks, counted alike whether or not they are timed, so that sampling can compare the two.
// How long a warp waits does depend on that. So branches, tests of mbarriers and short spinning loops are not work.
#pragma once

#include <algorithm>
#include <cstdint>

#include "simulator/counters.h"
#include "simulator/units.h"

namespace warpsim {

class WorkMeter {
 public:
  struct Reading {
    uint64_t instructions = 0;
    uint64_t lines = 0;         ///< Of global memory.
    uint64_t writtenLines = 0;  ///< Of those.
    Cycle slept = 0;
  };

  void noteLines(uint64_t lines, AccessKind kind) {
    done.lines += lines;
    done.writtenLines += kind != AccessKind::Load ? lines : 0;
  }
  /// The warp's current trip round a loop does more than wait.
  void noteUse() { tripWaits_ = false; }
  /// Returns how many instructions it takes back.
  uint64_t endTrip(bool spins) {
    constexpr uint64_t longestSpin = 48;
    const uint64_t length = done.instructions - beforeTrip_.instructions;
    const bool waited = spins && tripWaits_ && length <= longestSpin;
    if (waited) done = beforeTrip_;
    beforeTrip_ = done;
    tripWaits_ = true;
    return waited ? length : 0;
  }

  Reading done;

 private:
  bool tripWaits_ = true;
  Reading beforeTrip_;
};

/// Of one block, or summed over several.
struct BlockWork {
  uint64_t instructions = 0;
  uint64_t lines = 0;
  uint64_t writtenLines = 0;
  uint64_t longestWarp = 0;  ///< In instructions, with its sleep as those that it might have run meanwhile.

  void addWarp(const WorkMeter::Reading& warp) {
    constexpr Cycle cyclesPerInstruction = 8;
    instructions += warp.instructions;
    lines += warp.lines;
    writtenLines += warp.writtenLines;
    longestWarp = std::max(longestWarp, warp.instructions + warp.slept / cyclesPerInstruction);
  }

  /// Grows to be as large as the other, in each respect.
  void cover(const BlockWork& other) {
    instructions = std::max(instructions, other.instructions);
    lines = std::max(lines, other.lines);
    writtenLines = std::max(writtenLines, other.writtenLines);
    longestWarp = std::max(longestWarp, other.longestWarp);
  }

  BlockWork& operator+=(const BlockWork& other) {
    instructions += other.instructions;
    lines += other.lines;
    writtenLines += other.writtenLines;
    longestWarp += other.longestWarp;
    return *this;
  }
};

}  // namespace warpsim
