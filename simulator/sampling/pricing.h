// What a launch's untimed blocks would have cost, judged from the timed stretches whose blocks are most like them.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "simulator/gpu/launch.h"
#include "simulator/state/work_meter.h"

namespace warpsim {

using WorkProfile = std::array<double, 4>;

/// Blocks that follow each other in a launch.
struct BlockRun {
  double position = 0;  ///< Of their middle, from 0 to 1 through the launch.
  uint64_t blocks = 0;
  BlockWork work;
  WorkProfile factors{1, 1, 1, 1};  ///< For its profile.
  /// For each block, the time that DRAM needs at its peak rate. Nothing if that is not known.
  std::optional<double> dramCycles;

  /// A block's mean instructions, lines, written lines and longest warp, each raised by an amount too small to matter.
  [[nodiscard]] WorkProfile profile() const;
};

/// A timed span in which the GPU was full.
struct TimedStretch {
  BlockRun ended;  ///< The blocks that ended in it.
  Cycle cycles = 0;
  SmCounters sm;
  MemoryCounters memory;
  bool isFirstWave = false;  ///< Its blocks ran in step, so it counts only where no other stretch is near.
  /// Of the untimed blocks just before it. They run one by one, so L2 may serve them better or worse.
  std::optional<double> untimedDramCycles;

  /// How much a block lengthens the launch. It comes from the rate of work, so blocks that are half done count.
  [[nodiscard]] double cyclesPerBlock() const;
  /// Whether its rate can stand for these blocks.
  [[nodiscard]] bool isLike(const BlockRun& run) const;
};

struct Price {
  double cycles = 0;
  double error = 0;             ///< In cycles, from how far the stretches disagree, and lie from the blocks.
  std::vector<double> weights;  ///< Of the stretches. They sum to 1.
};

/// There is at least one stretch.
Price priceOf(const BlockRun& run, const std::vector<TimedStretch>& stretches);

}  // namespace warpsim
