// Decides which blocks of a launch are timed, runs the others, and estimates what the whole would have taken.
//
// The GPU never empties for that. Between two windows, the blocks that are next in turn run untimed and in no time,
// and the dispatcher goes on after them: a gap. Between gaps the GPU settles, and a stretch measures its rate. A gap
// ends at blocks unlike any that were timed, and whole waves are left out, so that the launch's tail keeps its shape.
#pragma once

#include <optional>
#include <vector>

#include "simulator/gpu/running_launch.h"
#include "simulator/gpu/untimed_blocks.h"
#include "simulator/isa/code_traits.h"
#include "simulator/sampling/pricing.h"
#include "simulator/sampling/trial.h"

namespace warpsim {

class Chip;
struct BlockEnd;

class BlockSampler {
 public:
  /// Null for a launch that cannot have a gap.
  static std::shared_ptr<BlockSampler> makeFor(RunningLaunch& launch, Chip& chip, const GpuConfig& config,
                                               const DeviceMemory& memory, const GpuOptions& options);
  BlockSampler(RunningLaunch& launch, Chip& chip, const GpuConfig& config, const DeviceMemory& memory,
               const GpuOptions& options);

  void noteEnd(const BlockEnd& block);
  /// Call it after each window, until the launch has drained.
  void proceed(Cycle now, bool hostRuns);
  /// While the GPU is being emptied, no block that waits is deadlocked.
  [[nodiscard]] bool holdsBlocks() const { return heldUntil_.has_value(); }
  /// Adds the untimed blocks to the launch's result, and returns by how much they put off its end.
  int64_t finish();

 private:
  /// The launch's totals at a time.
  struct Mark {
    Cycle time = 0;
    Cycle backlog = 0;
    SmCounters sm;
    MemoryCounters memory;
  };

  /// Blocks whose cost is estimated: untimed ones, or those timed while the GPU was emptied and filled again.
  struct Estimated {
    BlockRun run;
    size_t gap = 0;                         ///< Counted from 1.
    std::optional<TimedStretch> disturbed;  ///< What was measured of the second kind.
  };

  struct Gap {
    Cycle time = 0;
    Cycle longestLife = 0;  ///< Of a block until then.
    Cycle lastEnd = 0;      ///< Of the timed blocks that it puts off, and no later gap does.
  };

  enum class Outcome : uint8_t { Ran, Unusual, Waited, Impossible };

  // In block_sampler.cpp.
  [[nodiscard]] Mark mark(Cycle now);
  TimedStretch endSpan(Cycle now);
  void weighSpan(Cycle now, bool hostRuns);
  [[nodiscard]] bool maySkip(Cycle now);
  [[nodiscard]] uint64_t longestGap() const;
  void awaitEmptyGpu(Cycle now, bool hostRuns);
  void backOff();

  // In gaps.cpp.
  /// Returns why its first cluster did not run, if it did not.
  Outcome makeGap(Cycle now, bool hostRuns);
  Outcome runWave(BlockRun& run, uint64_t blocks, bool hostRuns);
  Outcome tryCluster(bool hostRuns);
  [[nodiscard]] bool isUnusual(const BlockWork& work) const;
  void addUntimed(const BlockRun& run);

  // In estimate.cpp.
  void estimateCounters(const std::vector<Price>& prices);

  RunningLaunch& launch_;
  Chip& chip_;
  const GpuConfig& config_;
  const DeviceMemory& memory_;
  const GpuOptions& options_;
  uint64_t wave_;
  double dramCyclesPerSector_;

  // Of the timed blocks that have ended.
  BlockRun timed_;
  BlockWork largest_;
  Cycle longestLife_ = 0;

  // The span since the last mark.
  Mark spanStart_;
  BlockRun span_;
  Cycle spanLives_ = 0;
  bool settling_ = true;
  bool disturbed_ = false;
  bool spanReachesTail_ = false;
  std::optional<Cycle> allOut_;

  std::vector<TimedStretch> stretches_;
  std::vector<Estimated> estimated_;
  std::vector<Gap> gaps_{1};  ///< The first stands for the launch's start.
  bool livesAreLong_ = false;
  uint64_t lastGap_ = 0;    ///< In blocks.
  bool surprised_ = false;  ///< The stretch after it did not go at the rate that the earlier ones foretold.
  std::optional<double> lastDramCycles_;
  std::optional<uint64_t> awaitedBlock_;  ///< An unusual one, until whose end there is no gap.
  std::optional<Cycle> heldUntil_;
  /// Blocks that wait for others do less when they run in turn. This makes their work comparable.
  std::optional<WorkProfile> workFactors_;
  uint32_t failures_ = 0;
  uint64_t stretchesToWait_ = 0;
  std::string_view obstacle_;  ///< Why the last gap was not made.
  bool givenUp_ = false;

  // Made for the first gap.
  std::optional<CodeTraits> traits_;
  std::optional<Trial> trial_;
  std::optional<UntimedBlocks> untimed_;
  UntimedCluster cluster_;
  InstructionCounters untimedCounters_;
  BlockWork untimedWork_;
  uint64_t untimedBlocks_ = 0;
  uint64_t skippedBlocks_ = 0;
  uint64_t warmedSectors_ = 0;
};

}  // namespace warpsim
