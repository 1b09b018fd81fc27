// What the user chose for a run: the GPU, and which launches are timed and how.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "frontend/decode_options.h"
#include "simulator/config/config.h"
#include "simulator/gpu/launch.h"

namespace warpsim {

/// Each condition sees only the launches that passed those above it.
struct LaunchSelection {
  std::string kernelPattern;  ///< Searched for in the function's base name.
  bool firstOfEach = false;
  uint64_t skip = 0;
  std::optional<uint64_t> count;
  bool killAfterLast = false;
};

struct RunSettings {
  GpuConfig gpu;
  LaunchSelection selection;
  DecodeOptions decoding;
  Mode mode = Mode::Auto;  ///< Of the selected launches.
  bool skipsUntimedBlocks = false;
  bool countsLines = false;
  RecordingOptions recording;
  bool whatIf = false;
  bool flushCaches = false;
  std::optional<uint32_t> registersPerThread;  ///< Pretended, for occupancy.
  std::optional<uint32_t> maxBlocksPerSm;      ///< Likewise.
  std::optional<uint64_t> maxWindow;
  uint32_t threads = 1;
  bool sanitize = false;              ///< Look for uninitialised reads and races in shared memory.
  std::optional<uint64_t> maxCycles;  ///< Of one launch.
  bool simulatedClock = false;        ///< The host's clocks count the GPU's time, and not the time spent simulating it.
};

}  // namespace warpsim
