// One run of a kernel: what is asked for, and what comes back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "simulator/counters.h"
#include "simulator/gpu/occupancy.h"
#include "simulator/isa/kernel.h"
#include "simulator/units.h"

namespace warpsim {

enum class Mode : uint8_t {
  Timing,
  Functional,
  Sampled,  ///< Times only as many blocks and launches as it needs to estimate the rest.
  Auto,     ///< Samples a large launch, and times a small one in full.
};

/// How much of its launches a run records in detail.
struct RecordingOptions {
  bool on = false;
  uint32_t launches = 32;  ///< In one process.
  uint32_t sm = 0;
  std::optional<uint32_t> scheduler;  ///< In that SM, whose warps are followed. By default the first that gets one.
  Cycle from = 0;                     ///< Counted from the launch's start.
  uint32_t intervals = 40'000;        ///< Of those warps' time, in one launch.
};

struct Recording;
struct WhatIf;

/// The caller has checked it against CUDA's limits: no dimension is 0, and `occupancy.blocksPerSm` is at least 1.
struct Launch {
  uint64_t id = 0;  ///< The caller's own; %gridid reads it.
  std::shared_ptr<const Kernel> kernel;
  Dim3 grid;
  Dim3 block;
  std::optional<Dim3> cluster;  ///< In blocks. It divides the grid, and fits in a GPC.
  uint32_t dynamicSharedBytes = 0;
  std::vector<std::byte> parameters;  ///< `Kernel::parameterBytes` of them.
  BlockDemand demand;
  Occupancy occupancy;  ///< Of `demand`.
  Mode mode = Mode::Timing;
  bool skipsUntimedBlocks = false;  ///< If it is sampled, most of those do not run at all.
  bool flushCaches = false;         ///< Empty L2 and the instruction caches first. L1 is emptied for every launch.
  bool countsLines = false;
  RecordingOptions recording;  ///< If it is on, lines are counted too.
  uint32_t stream = 0;         ///< The caller's own.
  bool cooperative = false;    ///< Its blocks may wait for each other, so all of them fit on the GPU at once.
  Address workspace = 0;       ///< Memory for their barrier. If 0, the GPU allocates it for the launch.
  uint64_t heapBytes = uint64_t{8} << 20;  ///< For `malloc` in kernels. The first launch that calls it fixes the size.
};

struct BlockTrace {
  uint32_t sm = 0;
  Cycle start = 0;
  Cycle end = 0;
};

/// Results keep the traces of this many of a launch's blocks, and of this many in all, so that they stay small.
inline constexpr uint64_t maxTracedBlocksPerLaunch = 1 << 14;
inline constexpr uint64_t maxTracedBlocks = 1 << 18;

/// How much of a launch's time is estimated.
struct Sampling {
  uint64_t timedBlocks = 0;
  uint64_t skippedBlocks = 0;  ///< That never ran.
  double timedShare = 1;       ///< Of its warp instructions.
  double error = 0;            ///< Likely, against full timing, as a share of its time.
  bool reused = false;         ///< Its time and counters are those of an earlier launch.
};

struct LaunchResult {
  Launch launch;
  /// As a profiler sees them. An untimed launch takes only the fixed cost of a launch.
  Cycle start = 0;
  Cycle end = 0;
  SmCounters sm;  ///< Only `instructions` in an untimed launch.
  MemoryCounters memory;
  std::vector<BlockTrace> blocks;        ///< The first ones, by linear index. None in an untimed launch.
  std::vector<LineCounters> lines;       ///< For each instruction, if a timed launch asked for them.
  std::shared_ptr<Recording> recording;  ///< Likewise.
  std::optional<Sampling> sampling;      ///< In `Mode::Sampled`, and in `Mode::Auto` if something is estimated.
  std::string_view whyInFull;  ///< If it was to be sampled, or is large in `Mode::Auto`, but nothing is estimated.
  std::shared_ptr<const WhatIf> whatIf;  ///< For `GpuOptions::onBegin` to fill in.
};

}  // namespace warpsim
